#pragma once

#include <memory>
#include <tuple>
#include <utility>

#include "src/base/fork_guard.hpp"

namespace vpipe {

/// Owns an engine. If that uses a GPU, a forked child gets an error in its place, and never destroys it.
template <class Engine>
class Unforked {
 public:
  Unforked(std::unique_ptr<Engine> engine, bool on_gpu) : engine_(std::move(engine)), on_gpu_(on_gpu) {}
  Unforked(Unforked&& other) noexcept = default;
  ~Unforked() {
    if (on_gpu_ && guard_.forked()) std::ignore = engine_.release();
  }

  Engine& operator*() const {
    if (on_gpu_) guard_.check();
    return *engine_;
  }
  Engine* operator->() const { return &**this; }

 private:
  std::unique_ptr<Engine> engine_;
  bool on_gpu_;
  ForkGuard guard_;
};

}  // namespace vpipe
