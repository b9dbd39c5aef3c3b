#include "tools/common/interrupts.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "tools/common/stopwatch.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::tools {
namespace {

// `timeout` signals a process and then its group. Two signals this close are one request.
constexpr double kEchoSeconds = 0.2;

std::mutex stop_mutex;
std::function<void()> graceful_stop;
bool stops_on_any_signal = false;
std::atomic<int> held_signal = 0;
std::atomic<pthread_t> watcher;

[[noreturn]] void die_of(int number) {
  io::discard_unpublished_files();
  sigset_t all;
  sigfillset(&all);
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &all, nullptr);
  std::raise(number);
  std::_Exit(128 + number);  // A container's first process is immune to its own signals.
}

int wait_for(const sigset_t& signals) {
  int number = 0;
  sigwait(&signals, &number);
  return number;
}

void stop_gracefully(int number) {
  const std::lock_guard lock(stop_mutex);
  if (!graceful_stop || number == SIGQUIT || (number != SIGINT && !stops_on_any_signal)) die_of(number);
  held_signal = number;
  graceful_stop();
}

void watch(sigset_t signals) {
  stop_gracefully(wait_for(signals));
  for (const Stopwatch since_first;;) {
    const int number = wait_for(signals);
    if (since_first.seconds() > kEchoSeconds) die_of(number);
  }
}

// Threads that are older than main do not block the signals, and would die of them with the whole process.
// OpenBLAS starts such threads, and Debian's libavfilter loads it wherever it is the system's BLAS.
void pass_to_watcher(int number) {
  pthread_kill(watcher, number);
}

}  // namespace

void watch_interrupts() {
  std::vector numbers{SIGINT, SIGTERM, SIGQUIT};
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) numbers.push_back(SIGHUP);  // Not under `nohup`.

  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread thread(watch, signals);
  watcher = thread.native_handle();
  thread.detach();
  for (const int number : numbers) std::signal(number, pass_to_watcher);
}

GracefulStop::GracefulStop(std::function<void()> stop, bool on_any_signal) {
  const std::lock_guard lock(stop_mutex);
  graceful_stop = std::move(stop);
  stops_on_any_signal = on_any_signal;
}

GracefulStop::~GracefulStop() {
  const std::lock_guard lock(stop_mutex);
  graceful_stop = nullptr;
}

bool is_interrupted() {
  return held_signal != 0;
}

void exit_now(int status) {
  if (is_interrupted()) die_of(held_signal);
  io::discard_unpublished_files();
  std::_Exit(status);
}

}  // namespace vpipe::tools
