/* Between the C that is written for an exported function and the runtime that is linked with it.
 * It follows <treadle/abi.h>. */
#ifndef TREADLE_STANDALONE_ENTRY_H
#define TREADLE_STANDALONE_ENTRY_H

#ifdef __cplusplus
extern "C" {
#endif

/** The function, built for one kind of processor. */
typedef struct tr_build {
  /** For a GPU, its compute capability, such as 90; for a CPU, its level of x86-64, or 1. */
  int32_t level;
  int32_t exact; /**< Nonzero if later GPUs of its generation cannot run it. */
  const tr_program* program;
  const char* image;
  int64_t image_size;
  const char* const* copiers; /**< For a GPU: the images of the runtime's plain_copy_kernels(). */
} tr_build;

typedef struct tr_exported {
  const char* contract;     /**< What the guards ask for, in words. */
  const char* const* names; /**< Of the arguments; null for those that the library holds. */
  const tr_build* builds;   /**< Lowest level first. */
  int32_t build_count;
} tr_exported;

/** Returns a treadle_status. It sets an array's strides if they are all 0. */
int tr_exported_call(const tr_exported* function, tr_value* arguments, tr_value* results);
const char* tr_exported_error(void);
void tr_exported_free(void* memory);
void tr_exported_use_stream(int gpu, void* stream);

#ifdef __cplusplus
}
#endif

#endif
