#include "io/mux/soundtrack.hpp"

#include <utility>

#include "io/mux/aac_track.hpp"
#include "io/mux/open_track.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

Soundtrack::Soundtrack(Samples samples, const Container& container, Audio /*audio*/)
    : source_(sound_in_memory(std::move(samples))) {
  start(container.holds_aac() ? open_aac_track(source_.track, source_.name) : nullptr, container);
}

Soundtrack::Soundtrack(const std::string& input, const Container& container, Audio audio)
    : source_(sound_in_file(input, stopping_)) {
  start(open_track(source_.track, source_.name, container, audio), container);
}

void Soundtrack::start(std::unique_ptr<TrackWriter> writer, const Container& container) {
  if (!writer) {
    throw Error(source_.name + ": " + source_.track.description + " can be neither copied into this " +
                container.name + " output nor converted");
  }
  writer_ = std::move(writer);
  writer_->describe(*parameters_);
  thread_ = std::thread([this] {
    try {
      convert();
      packets_.close();
    } catch (...) {
      packets_.close(std::current_exception());
    }
  });
}

Soundtrack::~Soundtrack() {
  stopping_ = true;
  packets_.close();
  thread_.join();
}

void Soundtrack::describe(AVCodecParameters& parameters) const {
  if (avcodec_parameters_copy(&parameters, parameters_.get()) < 0) throw std::bad_alloc();
}

void Soundtrack::convert() {
  const TrackWriter::Emit emit = [this](AVPacket& packet) { packets_.push(own(av_packet_clone(&packet))); };
  bool is_damaged = false;
  for (const auto packet = own(av_packet_alloc()); !stopping_ && source_.read(*packet);) {
    if (!writer_->write(*packet, emit) && !std::exchange(is_damaged, true))
      log_damage(source_.name, source_.track);
    av_packet_unref(packet.get());
  }
  writer_->finish(emit);
}

Owned<AVPacket> Soundtrack::take(std::int64_t until) {
  auto queue = packets_.lock();
  queue.wait_for_item();
  if (queue.is_empty()) queue.throw_if_failed();
  return !queue.is_empty() && queue.front()->pts < until ? queue.pop_front() : nullptr;
}

}  // namespace vpipe::io
