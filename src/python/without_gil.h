#pragma once

#include <Python.h>
#include <unistd.h>

namespace treadle::extension {

/// Releases the GIL for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { take_back(); }

  /// Holds it again while `work` runs.
  template <class Work>
  void with_gil(const Work& work) const {
    struct Release {
      ~Release() { PyEval_SaveThread(); }
    };
    take_back();
    const Release afterwards;
    work();
  }

 private:
  void take_back() const {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      // Python is exiting, and ends this daemon thread by unwinding it, which would abort the
      // process here. The thread waits for the exit instead, as Python 3.14 has it do.
      for (;;) pause();
    }
  }

  PyThreadState* state_;
};

}  // namespace treadle::extension
