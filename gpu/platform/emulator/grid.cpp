#include "gpu/platform/emulator/grid.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "gpu/platform/emulator/block.hpp"

namespace vpipe::emulator {
namespace {

struct Grid {
  const std::function<void()>& kernel;
  int blocks_x;
  int threads;
  std::uint32_t seed;
  std::vector<int> unstarted;
  std::size_t unfinished = unstarted.size();
  std::condition_variable done{};
};

class Workers {
 public:
  Workers() {
    // At least two, so that blocks really run side by side.
    for (unsigned i = 0; i < std::max(std::thread::hardware_concurrency(), 2U); ++i) {
      std::thread([this] { work(); }).detach();
    }
  }

  void run(Grid& grid) {
    std::unique_lock lock(mutex_);
    grids_.push_back(&grid);
    wake_.notify_all();
    grid.done.wait(lock, [&] { return grid.unfinished == 0; });
  }

 private:
  [[noreturn]] void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      wake_.wait(lock, [this] { return !grids_.empty(); });
      Grid& grid = *grids_.front();
      const int block = grid.unstarted.back();
      grid.unstarted.pop_back();
      grids_.pop_front();
      if (!grid.unstarted.empty()) grids_.push_back(&grid);  // The kernels of different streams interleave.
      lock.unlock();
      run_block(grid.kernel, block % grid.blocks_x, block / grid.blocks_x, grid.threads, grid.seed + block);
      lock.lock();
      if (--grid.unfinished == 0) grid.done.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Grid*> grids_;
};

}  // namespace

void run_grid(const std::function<void()>& kernel, int blocks_x, int blocks_y, int threads,
              std::uint32_t seed) {
  static Workers& workers = *new Workers;  // Never destroyed: a kernel may still be running at exit.
  Grid grid{kernel, blocks_x, threads, seed, std::vector<int>(static_cast<std::size_t>(blocks_x) * blocks_y)};
  std::iota(grid.unstarted.begin(), grid.unstarted.end(), 0);
  std::shuffle(grid.unstarted.begin(), grid.unstarted.end(), std::minstd_rand(seed));
  workers.run(grid);
}

}  // namespace vpipe::emulator
