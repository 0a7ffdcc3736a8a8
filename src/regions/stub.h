/* What a program that `treadle cc` built shares with the library that runs its regions. Programs
 * carry this text, so its structs never change; another layout needs another entry point. Its
 * names are reserved ones, since it stands among the user's macros. */
#ifndef __TREADLE_STUB_H
#define __TREADLE_STUB_H

/* Whatever -fpack-struct says. */
#pragma pack(push, 8)

/* One for each parameter of a region's graph. */
struct __treadle_argument {
  union {
    long long __treadle_integer;
    double __treadle_double;
    float __treadle_float;
  } __treadle_value;
  /* Of an array: the element whose indices are all 0. Of a scalar that a pointer might reach: where
   * it lies. Otherwise null. */
  const void* __treadle_address;
  int __treadle_size;    /* The scalar's bytes there. */
  int __treadle_changed; /* Set by the library if the value is new. */
};

struct __treadle_region {
  const char* __treadle_graph;
  const char* __treadle_settings;
  double __treadle_floor; /* A call with less work is not for the library. */
  double __treadle_debt;  /* Work to be done by the original loops before the library is asked. */
  void* __treadle_state;
};

#pragma pack(pop)

enum __treadle_answer {
  __treadle_declined, /* Nothing has changed, and the original loops must run. */
  __treadle_ran,
  __treadle_time_them, /* As if declined; then the program calls again, with null arguments. */
  __treadle_widest = 0x7fffffff /* Whatever -fshort-enums says. */
};

/* The type of `treadle_run_region_1`, whose last parameter is the call's work. */
typedef enum __treadle_answer __treadle_entry(struct __treadle_region*, struct __treadle_argument*,
                                              double);

#ifndef __cplusplus

/* Weak, and the way to dlopen too, so that a static program links and runs its original loops. */
extern void* __treadle_dlsym(void*, const char*) __asm__("dlsym") __attribute__((__weak__));
extern int* __treadle_errno(void) __asm__("__errno_location");

static __inline__ __attribute__((__always_inline__, __nodebug__)) double __treadle_max(double __a,
                                                                                       double __b) {
  return __a > __b ? __a : __b;
}

/* Threads may lose each other's payments, which only delays the day. */
static __inline__ __attribute__((__always_inline__, __nodebug__)) int __treadle_wants(
    struct __treadle_region* __region, double __work) {
  double __limit;
  __atomic_load(&__region->__treadle_floor, &__limit, __ATOMIC_RELAXED);
  if (__work < __limit) return 0;
  __atomic_load(&__region->__treadle_debt, &__limit, __ATOMIC_RELAXED);
  if (__work >= __limit) return 1;
  __limit -= __work;
  __atomic_store(&__region->__treadle_debt, &__limit, __ATOMIC_RELAXED);
  return 0;
}

static __attribute__((__noinline__, __nodebug__)) int __treadle_run(
    struct __treadle_region* __region, struct __treadle_argument* __arguments, double __work) {
  static __treadle_entry* __found;
  __treadle_entry* __entry = __atomic_load_n(&__found, __ATOMIC_ACQUIRE);
  const int __error = *__treadle_errno();
  double __never = __builtin_inf();
  int __answer = __treadle_declined;
  if (!__entry && __treadle_dlsym) {
    void* (*__open)(const char*, int) = (void* (*)(const char*, int))__treadle_dlsym(0, "dlopen");
    void* __library = __open ? __open(__TREADLE_FOLDER __TREADLE_LIBRARY, 1) : 0;
    if (__open && !__library) __library = __open(__TREADLE_LIBRARY, 1);
    if (__library) __entry = (__treadle_entry*)__treadle_dlsym(__library, "treadle_run_region_1");
    __atomic_store_n(&__found, __entry, __ATOMIC_RELEASE);
  }
  if (__entry) {
    __answer = __entry(__region, __arguments, __work);
  } else {
    __atomic_store(&__region->__treadle_floor, &__never, __ATOMIC_RELAXED);
  }
  *__treadle_errno() = __error;
  return __answer;
}

#endif
#endif
