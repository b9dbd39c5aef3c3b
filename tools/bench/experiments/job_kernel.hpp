#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

namespace vpipe::tools {

/// In mapped memory, a cache line for each client. `done` is written last, with the job's ticket.
struct Mailbox {
  int answer;
  int done;
  int padding[14];
};
static_assert(sizeof(Mailbox) == 64);

/// The jobs of one launch.
struct Tickets {
  static constexpr int kMost = 16;

  int count;
  struct {
    int client;
    int ticket;
  } jobs[kMost];
};

constexpr int answer_for(int client, int ticket) {
  return ticket * Tickets::kMost + client;
}

/// A block for each job, which takes `nanoseconds` and then answers.
void launch_tickets(const Tickets& tickets, std::int64_t nanoseconds, Mailbox* mailboxes,
                    cudaStream_t stream);

}  // namespace vpipe::tools
