#pragma once

#include <csignal>
#include <initializer_list>

namespace npu {

/// While it lives, the signals that end a program do not come to this thread.
class HeldInterrupts {
 public:
  HeldInterrupts() {
    sigset_t interrupts;
    sigemptyset(&interrupts);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) sigaddset(&interrupts, signal);
    pthread_sigmask(SIG_BLOCK, &interrupts, &previous_);
  }
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace npu
