// Clients that each need the answer of one short kernel before they ask for the next: how the host should
// learn that it is there, and how many threads should launch.

#include <array>
#include <atomic>
#include <condition_variable>
#include <ctime>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include "tools/bench/experiments/job_kernel.hpp"
#include "tools/bench/experiments/rig.hpp"

namespace vpipe::tools {
namespace {

static_assert(Tickets::kMost == kMostLaunchingThreads);

/// Throws if a kernel has faulted, and so will never signal.
void check_health(cudaStream_t stream) {
  if (const cudaError_t status = cudaStreamQuery(stream); status != cudaErrorNotReady)
    gpu::check(status, "run a kernel");
}

/// Puts a thread to sleep until a host callback wakes it.
class Doorbell {
 public:
  void wait_behind(cudaStream_t stream) {
    gpu::check(cudaLaunchHostFunc(stream, ring, this), "queue a callback");
    std::unique_lock lock(mutex_);
    while (
        !rung_.wait_for(lock, std::chrono::milliseconds(100), [&] { return std::exchange(ready_, false); })) {
      lock.unlock();
      check_health(stream);
      lock.lock();
    }
  }

 private:
  static void ring(void* self) {
    auto& bell = *static_cast<Doorbell*>(self);
    const std::lock_guard lock(bell.mutex_);
    bell.ready_ = true;
    bell.rung_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable rung_;
  bool ready_ = false;
};

class Clients {
 public:
  explicit Clients(const ExperimentOptions& options) : options_(options) {
    for (int i = 0; i < options.threads; ++i) streams_.push_back(gpu::make_stream());
  }

  /// One client's jobs, on the calling thread. `wait` takes the stream and the job's ticket.
  template <class Wait>
  void serve(int client, Wait wait) const {
    for (int ticket = 1; ticket <= options_.count; ++ticket) {
      launch({1, {{client, ticket}}});
      wait(stream(client), ticket);
      check_answer(client, ticket);
    }
  }

  void poll(int client, int ticket) const {
    for (int polls = 0; !is_done(client, ticket);) count_idle_poll(polls);
  }

  void serve_by_threads(int clients) const {
    std::vector<std::future<void>> threads;
    threads.reserve(clients);
    for (int client = 0; client < clients; ++client) {
      threads.push_back(std::async(std::launch::async, [this, client] {
        gpu::check(cudaSetDevice(options_.gpus.front()), "start");
        serve(client, [](cudaStream_t own, int /*ticket*/) { wait_for(own); });
      }));
    }
    for (std::future<void>& thread : threads) thread.get();
  }

  /// It polls all flags, and launches for up to `batch` clients that are ready at once.
  void serve_by_one_thread(int clients, int batch) const {
    std::array<int, Tickets::kMost> tickets{};
    for (int unfinished = clients, polls = 0; unfinished > 0; count_idle_poll(polls)) {
      Tickets ready{};
      for (int client = 0; client < clients; ++client) {
        int& ticket = tickets.at(client);
        if (!is_done(client, ticket)) continue;
        if (ticket > 0) check_answer(client, ticket);
        polls = 0;
        if (++ticket > options_.count) {
          --unfinished;
          continue;
        }
        ready.jobs[ready.count++] = {client, ticket};
        if (ready.count == batch) launch(std::exchange(ready, {}));
      }
      if (ready.count > 0) launch(ready);
    }
  }

  /// Microseconds for each job: on the clock, and of all threads' CPU time.
  template <class Way>
  std::pair<double, double> measure(int clients, Way way) const {
    return median_of(options_.repeats, [&] {
      std::memset(mailboxes_.get(), 0, sizeof(Mailbox) * Tickets::kMost);
      const std::clock_t cpu_before = std::clock();
      const double seconds = seconds_of(way);
      const double cpu_seconds = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
      for (const gpu::CudaStream& own : streams_) wait_for(own.get());
      const double scale = 1e6 / clients / options_.count;
      return std::pair(scale * seconds, scale * cpu_seconds);
    });
  }

 private:
  [[nodiscard]] cudaStream_t stream(int client) const { return streams_[client].get(); }
  [[nodiscard]] Mailbox* mailboxes() const { return reinterpret_cast<Mailbox*>(mailboxes_.get()); }

  void launch(const Tickets& tickets) const {
    launch_tickets(tickets, std::int64_t{1000} * options_.kernel_us, mailboxes(),
                   stream(tickets.jobs[0].client));
  }

  [[nodiscard]] bool is_done(int client, int ticket) const {
    return std::atomic_ref(mailboxes()[client].done).load(std::memory_order_acquire) == ticket;
  }

  void check_answer(int client, int ticket) const {
    if (mailboxes()[client].answer != answer_for(client, ticket))
      throw Error("a job was said to be complete before its answer was there");
  }

  void count_idle_poll(int& polls) const {
    constexpr int kPatience = 1 << 17;
    if (++polls < kPatience) return;
    polls = 0;
    for (const gpu::CudaStream& own : streams_) check_health(own.get());
    std::this_thread::yield();
  }

  const ExperimentOptions& options_;
  Buffer mailboxes_ = pinned_memory(options_.gpus.front(), sizeof(Mailbox) * Tickets::kMost);
  std::vector<gpu::CudaStream> streams_;
};

}  // namespace

Results completion_experiment(const ExperimentOptions& options) {
  const Clients clients(options);
  Results results;
  const auto add = [&](const std::string& name, int count, auto way) {
    const auto [us, cpu_us] = clients.measure(count, way);
    results.insert(results.end(), {{name + "_us", us}, {name + "_cpu_us", cpu_us}});
  };
  const auto add_wait = [&](const std::string& name, auto wait) {
    add(name, 1, [&] { clients.serve(0, wait); });
  };

  const gpu::CudaEvent event = gpu::make_event();
  Doorbell doorbell;
  add_wait("synchronize", [](cudaStream_t stream, int /*ticket*/) { wait_for(stream); });
  add_wait("event", [&](cudaStream_t stream, int /*ticket*/) {
    gpu::check(cudaEventRecord(event.get(), stream), "record an event");
    gpu::check(cudaEventSynchronize(event.get()), "wait for an event");
  });
  add_wait("callback", [&](cudaStream_t stream, int /*ticket*/) { doorbell.wait_behind(stream); });
  add_wait("flag", [&](cudaStream_t /*stream*/, int ticket) { clients.poll(0, ticket); });

  for (int power = 1; power < 2 * options.threads; power *= 2) {
    const int count = std::min(power, options.threads);
    const std::string suffix = std::to_string(count);
    add("threads_" + suffix, count, [&] { clients.serve_by_threads(count); });
    add("control_" + suffix, count, [&] { clients.serve_by_one_thread(count, 1); });
    add("batching_" + suffix, count, [&] { clients.serve_by_one_thread(count, count); });
  }
  return results;
}

}  // namespace vpipe::tools
