#include "io/mux/soundtrack.hpp"

#include <utility>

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
    std::exception_ptr error;
    try {
      convert();
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    error_ = error;
    ended_ = true;
    changed_.notify_all();
  });
}

Soundtrack::~Soundtrack() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Soundtrack::describe(AVCodecParameters& parameters) const {
  if (avcodec_parameters_copy(&parameters, parameters_.get()) < 0) throw std::bad_alloc();
}

void Soundtrack::convert() {
  const TrackWriter::Emit emit = [this](AVPacket& packet) { push(packet); };
  bool is_damaged = false;
  for (const auto packet = own(av_packet_alloc()); !stopping_ && source_.read(*packet);) {
    if (!writer_->write(*packet, emit) && !std::exchange(is_damaged, true))
      log_damage(source_.name, source_.track);
    av_packet_unref(packet.get());
  }
  writer_->finish(emit);
}

void Soundtrack::push(AVPacket& packet) {
  constexpr std::size_t kMostPackets = 512;  // Some 10 s: more than an encoder holds before its first packet.
  auto copy = own(av_packet_clone(&packet));
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return packets_.size() < kMostPackets || stopping_; });
  packets_.push_back(std::move(copy));
  changed_.notify_all();
}

Owned<AVPacket> Soundtrack::take(std::int64_t until) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !packets_.empty() || ended_; });
  if (packets_.empty() && error_) std::rethrow_exception(error_);
  if (packets_.empty() || packets_.front()->pts >= until) return nullptr;
  Owned<AVPacket> packet = std::move(packets_.front());
  packets_.pop_front();
  changed_.notify_all();
  return packet;
}

}  // namespace vpipe::io
