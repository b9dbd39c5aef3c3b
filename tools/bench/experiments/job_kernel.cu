#include "gpu/platform/simt.cuh"

#include "gpu/runtime/check.hpp"
#include "tools/bench/experiments/job_kernel.hpp"

namespace vpipe::tools {
namespace {

__global__ void job_kernel(const Tickets tickets, std::int64_t nanoseconds, Mailbox* mailboxes) {
  simt::wait_for_last_kernel();
  if (simt::thread() != 0) return;
  const auto job = tickets.jobs[simt::block_x()];
  for (const std::int64_t end = simt::now_ns() + nanoseconds; simt::now_ns() < end;) simt::spin();
  mailboxes[job.client].answer = answer_for(job.client, job.ticket);
  simt::store_release_to_host(&mailboxes[job.client].done, job.ticket);
}

}  // namespace

void launch_tickets(const Tickets& tickets, std::int64_t nanoseconds, Mailbox* mailboxes,
                    cudaStream_t stream) {
  gpu::check(simt::launch<job_kernel>(tickets.count, 1, 32, stream, tickets, nanoseconds, mailboxes),
             "launch a kernel");
}

}  // namespace vpipe::tools
