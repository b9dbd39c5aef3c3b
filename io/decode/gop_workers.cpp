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

Helpers::Helpers(Help help) : help_(std::move(help)), helpers_(help_.decoders) {}

Helpers::~Helpers() {
  for (const Helper& helper : helpers_) {
    if (helper.job) helper.job->frames.close();
  }
  for (const Helper& helper : helpers_) {
    if (helper.running.valid()) helper.running.wait();
  }
}

std::shared_ptr<Helpers::Job> Helpers::offer(const Packets& packets, std::int64_t lead) {
  const auto size = static_cast<std::int64_t>(packets.size());
  if (static_cast<double>(lead) < help_.lead * static_cast<double>(size)) return nullptr;
  const auto growth = [&](const Helper& helper) {
    return std::max<std::int64_t>(helper.held + size - helper.reserved, 0);
  };
  Helper* chosen = nullptr;
  for (Helper& helper : helpers_) {
    if (is_running(helper.running) || reserved_ + growth(helper) > help_.frames) continue;
    if (chosen == nullptr || growth(helper) < growth(*chosen)) chosen = &helper;
  }
  if (chosen == nullptr) return nullptr;

  reserved_ += growth(*chosen);
  chosen->reserved += growth(*chosen);
  chosen->held += size;
  chosen->job = std::make_shared<Job>(packets.size());
  chosen->job->helper = static_cast<int>(chosen - helpers_.data());
  Packets copies;
  for (const auto& packet : packets) copies.push_back(own(av_packet_clone(packet.get())));
  chosen->running =
      std::async(std::launch::async, [this, chosen, copies = std::move(copies)] { run(*chosen, copies); });
  return chosen->job;
}

void Helpers::release(const Job& job) {
  helpers_[job.helper].held -= job.size;
}

void Helpers::run(Helper& helper, const Packets& packets) const {
  FrameQueue& frames = helper.job->frames;
  try {
    if (!helper.decoder) helper.decoder = help_.open();
    Decoder& decoder = *helper.decoder;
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
    helper.decoder.reset();
    frames.close(std::current_exception());
  }
}

}  // namespace vpipe::io
