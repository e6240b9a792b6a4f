#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

// Once the interpreter is exiting, it ends a daemon thread that asks for the GIL by unwinding its stack,
// which aborts the process at the first destructor. So such a thread sleeps here instead, as it does by
// itself from Python 3.14 on.
namespace shardboost::python {

template <class Work>
auto or_sleep_at_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

// Other threads may run Python while this lasts.
class Unlocked {
 public:
  Unlocked() : outer_(std::exchange(saved, PyEval_SaveThread())) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    or_sleep_at_exit([this] { PyEval_RestoreThread(std::exchange(saved, outer_)); });
  }

 private:
  friend class Locked;
  static inline thread_local PyThreadState* saved = nullptr;

  PyThreadState* outer_;
};

// Takes the GIL back for a while, on a thread that is inside an Unlocked.
class Locked {
 public:
  Locked() {
    or_sleep_at_exit([] { PyEval_RestoreThread(Unlocked::saved); });
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { PyEval_SaveThread(); }

  // Python code lets go of the GIL now and then, and asks for it again.
  template <class... Arguments>
  nanobind::object call(nanobind::handle function, Arguments&&... arguments) const {
    return or_sleep_at_exit([&] { return function(std::forward<Arguments>(arguments)...); });
  }

  // Signals are handled on the main thread, and only when it runs Python.
  void handle_signals() const {
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }
};

}  // namespace shardboost::python
