#include "io/decode/gop_workers.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

bool is_running(const std::future<void>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

}  // namespace

GopWorkers::GopWorkers(WorkerPlan plan) : plan_(std::move(plan)), workers_(plan_.decoders) {}

GopWorkers::~GopWorkers() {
  for (const Worker& worker : workers_) {
    if (worker.job) worker.job->frames.close();
  }
  for (const Worker& worker : workers_) {
    if (worker.running.valid()) worker.running.wait();
  }
}

std::shared_ptr<GopWorkers::Job> GopWorkers::offer(const Packets& packets, std::int64_t lead) {
  const auto size = static_cast<std::int64_t>(packets.size());
  if (static_cast<double>(lead) < plan_.lead * static_cast<double>(size)) return nullptr;
  const auto growth = [&](const Worker& worker) {
    return std::max<std::int64_t>(worker.held + size - worker.reserved, 0);
  };
  Worker* chosen = nullptr;
  for (Worker& worker : workers_) {
    if (is_running(worker.running) || reserved_ + growth(worker) > plan_.frames) continue;
    if (chosen == nullptr || growth(worker) < growth(*chosen)) chosen = &worker;
  }
  if (chosen == nullptr) return nullptr;

  reserved_ += growth(*chosen);
  chosen->reserved += growth(*chosen);
  chosen->held += size;
  chosen->job = std::make_shared<Job>(packets.size());
  chosen->job->worker = static_cast<int>(chosen - workers_.data());
  Packets copies;
  for (const auto& packet : packets) copies.push_back(own(av_packet_clone(packet.get())));
  chosen->running =
      std::async(std::launch::async, [this, chosen, copies = std::move(copies)] { run(*chosen, copies); });
  return chosen->job;
}

void GopWorkers::release(const Job& job) {
  workers_[job.worker].held -= job.size;
}

void GopWorkers::run(Worker& worker, const Packets& packets) const {
  FrameQueue& frames = worker.job->frames;
  try {
    if (!worker.decoder) worker.decoder = plan_.open();
    Decoder& decoder = *worker.decoder;
    const auto frame = own(av_frame_alloc());
    for (std::size_t sent = 0; sent <= packets.size(); ++sent) {
      sent < packets.size() ? decoder.send(*packets[sent]) : decoder.drain();
      for (bool more = true; more;) {
        more = decoder.receive(*frame);
        if (decoder.take_errors() > 0) throw Error("the video is damaged");
        if (more && !frames.push(*frame)) return;
      }
    }
    frames.close();
  } catch (...) {
    worker.decoder.reset();
    frames.close(std::current_exception());
  }
}

}  // namespace vpipe::io
