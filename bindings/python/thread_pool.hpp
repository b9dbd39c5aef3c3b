#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace vpipe::python {

/// Runs tasks in order on up to `size` threads, which start when they are first needed.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t size) : size_(size) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// Drops the tasks that have not started, and waits for the others.
  ~ThreadPool() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
    }
    news_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  template <class Work>
  std::future<void> run(Work work) {
    const std::lock_guard lock(mutex_);
    if (idle_ <= tasks_.size() && threads_.size() < size_) threads_.emplace_back([this] { serve(); });
    news_.notify_one();
    return tasks_.emplace_back(std::move(work)).get_future();
  }

 private:
  void serve() {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      ++idle_;
      news_.wait(lock, [this] { return is_stopping_ || !tasks_.empty(); });
      --idle_;
      if (is_stopping_) return;
      std::packaged_task<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::size_t size_;
  std::mutex mutex_;
  std::condition_variable news_;
  std::deque<std::packaged_task<void()>> tasks_;
  std::size_t idle_ = 0;
  bool is_stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace vpipe::python
