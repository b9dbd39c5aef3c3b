// Preloaded into vpipe, it starts a thread before main, as OpenBLAS does when FFmpeg's libraries load it.

#include <unistd.h>

#include <thread>

namespace {

[[gnu::constructor]] void start_thread() {
  std::thread([] {
    for (;;) pause();
  }).detach();
}

}  // namespace
