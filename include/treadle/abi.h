/* The C interface between a compiled program and the runtime.
 *
 * A compiled program is a shared library that exports one `tr_program`, named `treadle_program`.
 * It links to nothing of Treadle's: every service comes through `tr_call.api`. */
#ifndef TREADLE_ABI_H
#define TREADLE_ABI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  TR_ABI_VERSION = 1,
  TR_MAX_RANK = 12,   /**< The most dimensions that an array may have. */
  TR_MAX_DETAILS = 6, /**< The most integers that a failure's message may quote. */
  TR_SCALAR = -1      /**< The rank of a value that is no array. */
};

/** The type of an element. */
typedef enum tr_dtype {
  TR_BOOL,
  TR_INT8,
  TR_INT16,
  TR_INT32,
  TR_INT64,
  TR_UINT8,
  TR_UINT16,
  TR_UINT32,
  TR_UINT64,
  TR_FLOAT16,
  TR_FLOAT32,
  TR_FLOAT64,
  TR_COMPLEX64,
  TR_COMPLEX128
} tr_dtype;

/** Where memory lies. */
typedef enum tr_side { TR_HOST, TR_DEVICE } tr_side;

/** What a program needs of an array argument; the bits combine. */
typedef enum tr_intent {
  TR_READS = 1, /**< Its contents on entry matter: it is read, or only partly written. */
  TR_WRITES = 2 /**< It may be written. */
} tr_intent;

/** Counted memory from the runtime's pools. One thread at a time changes `references`. */
typedef struct tr_block {
  void* data;                              /**< Aligned to 64 bytes or more. */
  int64_t references;                      /**< Starts at 1. */
  void (*destroy)(struct tr_block* block); /**< To be called when `references` reaches 0. */
} tr_block;

/** An argument, a result or an operand of a library routine: a scalar or a strided array. */
typedef struct tr_value {
  int32_t dtype;     /**< A tr_dtype. */
  int32_t rank;      /**< TR_SCALAR, or the number of dimensions. */
  int32_t side;      /**< A tr_side. */
  int32_t read_only; /**< Nonzero if the array must not be written. */
  void* data;        /**< The element whose indices are all 0; aligned for its dtype. */
  /** In a result: one reference, which passes to the caller; null for a view of an argument. */
  tr_block* block;
  uint64_t scalar[2];           /**< A scalar's bytes, as its dtype lays them out in memory. */
  int64_t shape[TR_MAX_RANK];   /**< The first `rank` are set. */
  int64_t strides[TR_MAX_RANK]; /**< In elements; they may be zero or negative. */
} tr_value;

/** A place in the user's program where a call can fail. */
typedef struct tr_site {
  const char* exception; /**< For a check, the name of its exception's type; otherwise null. */
  const char* message;   /**< For a check, its text: "{}" is a detail, "{{" and "}}" a brace. */
  const char* file;      /**< The name of the user's file. */
  int32_t line;          /**< The line in it. */
  const char* text;      /**< That line's text. */
} tr_site;

/** Where kernels record the first check that fails. Lies on the device. */
typedef struct tr_status {
  int32_t failed; /**< 0, or 1 + the site. Claimed by an atomic compare-and-swap. */
  int64_t details[TR_MAX_DETAILS]; /**< What the message quotes. */
} tr_status;

typedef struct tr_call tr_call;

/** Runs one task of a parallel loop. Returns nonzero after a failure. */
typedef int (*tr_task)(tr_call* call, const void* captures, int64_t task);

/** The runtime's services. `site` indexes `tr_program.sites`. A service that fails records the
 * cause in the call and returns nonzero (or null), and the program then returns nonzero at once.
 * Only the first cause is kept. Tasks may use the services that do not involve the device. */
typedef struct tr_api {
  /** Records that the check at `site` failed. Returns 1. */
  int (*fail)(tr_call* call, int32_t site, const int64_t* details, int32_t count);
  /** Uninitialised memory for `rank` extents of `element_size` bytes; refuses a product that
   * overflows. Device memory is ordered on the call's stream. */
  tr_block* (*allocate)(tr_call* call, int32_t site, int32_t side, int64_t element_size,
                        const int64_t* extents, int32_t rank);
  /** Runs tasks 0 to count - 1 and waits for them. Equal counts give each thread the same tasks
   * first, so that its cache stays warm. Runs them in line when called from a task. */
  int (*parallel_for)(tr_call* call, int64_t count, tr_task task, const void* captures);
  /** Enqueues `tr_program.kernels[kernel]`; `extents` are the grid's x, y, z, then the block's.
   * Does nothing if one of them is not positive. */
  int (*launch)(tr_call* call, int32_t site, int32_t kernel, const int64_t* extents,
                void** arguments);
  /** Copies between arrays of one dtype and shape that do not overlap, on either side. A copy to
   * the host waits for the stream, and fails if a kernel's check has failed. */
  int (*transfer)(tr_call* call, int32_t site, const tr_value* target, const tr_value* source);
  /** Calls the library routine `name` on the side where its array operands lie. */
  int (*library)(tr_call* call, int32_t site, const char* name, const tr_value* operands,
                 int32_t count);
  /** Like `launch`, for a kernel whose blocks wait for each other. Its first parameter is a
   * `uint32_t*` to count them in, which the runtime supplies: it sets `arguments[0]`. */
  int (*launch_together)(tr_call* call, int32_t site, int32_t kernel, const int64_t* extents,
                         void** arguments);
} tr_api;

/** One call of a program. */
struct tr_call {
  const tr_api* api;         /**< The runtime's services. */
  const tr_value* arguments; /**< On the program's side, whichever side the caller's lie on. */
  tr_value* results;         /**< Room for `tr_program.result_capacity`. */
  int32_t result_count;      /**< Set by the program. */
  int32_t result_form;       /**< Set by the program: which of its returns it took. */
  tr_status* status;         /**< Two, zeroed, if kernels have checks or polls. */
};

/** What a compiled program exports. */
typedef struct tr_program {
  int32_t abi_version;        /**< TR_ABI_VERSION. */
  int32_t side;               /**< Where it wants its arrays, and leaves its results. */
  int32_t argument_count;     /**< The length of `tr_call.arguments` and of `intents`. */
  const int32_t* intents;     /**< tr_intent bits for each argument. */
  int32_t result_capacity;    /**< The most results of any of its returns. */
  int32_t site_count;         /**< The length of `sites`. */
  const tr_site* sites;       /**< Where it can fail. */
  int32_t kernel_count;       /**< The length of `kernels`. */
  const char* const* kernels; /**< The names of its kernels in its device image. */
  int32_t checks_on_device;   /**< 0, or 1 + the first site at which a kernel can fail. */
  /** The guards: nonzero if the program is right for these arguments, on whichever side they
   * lie. It reads no array's elements. */
  int (*accepts)(const tr_value* arguments);
  /** Runs the program on arguments that it accepts. Returns nonzero after a failure. */
  int (*run)(tr_call* call);
} tr_program;

#ifdef __cplusplus
}
#endif

#endif /* TREADLE_ABI_H */
