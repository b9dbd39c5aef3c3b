#include "bindings/nvenc/session/outputs.hpp"

#include <algorithm>

namespace vpipe::nvenc {

std::shared_ptr<Outputs::Bitstream>& Outputs::bitstream_of(void* handle) {
  return find(bitstreams_, handle, NV_ENC_ERR_INVALID_PARAM, "that is no bitstream buffer of this session");
}

void* Outputs::create() {
  const std::lock_guard lock(mutex_);
  return bitstreams_.emplace(new_handle(), std::make_shared<Bitstream>()).first->first;
}

void Outputs::destroy(void* handle) {
  const std::lock_guard lock(mutex_);
  bitstream_of(handle);
  bitstreams_.erase(handle);
}

int Outputs::count() {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(bitstreams_.size());
}

void Outputs::expect(void* handle, const Submission& frame) {
  using enum Bitstream::State;
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Bitstream>& bitstream = bitstream_of(handle);
  require(bitstream->state != locked, NV_ENC_ERR_INVALID_CALL, "the bitstream buffer is still locked");
  require(bitstream->state != pending, NV_ENC_ERR_INVALID_CALL,
          "the bitstream buffer went with an earlier frame, and has not been locked since");
  bitstream->state = pending;
  bitstream->packet = frame.number;
  waiting_.push_back(bitstream);
  frames_.push_back(frame);
}

void Outputs::take_back() {
  const std::lock_guard lock(mutex_);
  waiting_.back()->state = Bitstream::State::empty;
  waiting_.pop_back();
  frames_.pop_back();
}

void Outputs::deliver(std::int64_t number, const Packet& packet, AccessUnits& units) {
  {
    const std::lock_guard lock(mutex_);
    Bitstream& bitstream = *waiting_.front();
    const auto frame = std::ranges::find(frames_, number, &Submission::number);
    units.write(packet, *frame, bitstream.bytes);
    bitstream.frame = *frame;
    bitstream.type = packet.stats.type;
    bitstream.qp = packet.stats.qp.value_or(0);
    frames_.erase(frame);
    waiting_.erase(waiting_.begin());
    ++delivered_;
  }
  delivery_.notify_all();
}

std::int64_t Outputs::packet_of(void* handle) {
  const std::lock_guard lock(mutex_);
  const Bitstream& bitstream = *bitstream_of(handle);
  require(bitstream.state != Bitstream::State::empty, NV_ENC_ERR_INVALID_CALL,
          "no frame has been submitted with that bitstream buffer");
  return bitstream.packet;
}

bool Outputs::wait(std::int64_t packets, std::chrono::milliseconds limit) {
  std::unique_lock lock(mutex_);
  return delivery_.wait_for(lock, limit, [&] { return delivered_ >= packets; });
}

void Outputs::lock(NV_ENC_LOCK_BITSTREAM& params) {
  const std::lock_guard lock(mutex_);
  Bitstream& bitstream = *bitstream_of(params.outputBitstream);
  require(bitstream.state != Bitstream::State::locked, NV_ENC_ERR_INVALID_CALL,
          "the bitstream buffer is locked already");
  require(bitstream.packet < delivered_, NV_ENC_ERR_INVALID_CALL,
          "the bitstream buffer was submitted again meanwhile");
  const Submission& frame = bitstream.frame;
  if (frame.packaging.slice_offsets) {
    const std::uint32_t slices = find_slices(bitstream.bytes, frame.packaging.codec, nullptr);
    if (params.sliceOffsets != nullptr)
      require_memory(params.sliceOffsets, slices * sizeof slices, "sliceOffsets");
    params.numSlices = find_slices(bitstream.bytes, frame.packaging.codec, params.sliceOffsets);
  }
  bitstream.state = Bitstream::State::locked;
  taken_ = std::max(taken_, bitstream.packet + 1);

  constexpr std::uint32_t kComplete = 2;
  params.hwEncodeStatus = kComplete;
  params.bitstreamBufferPtr = bitstream.bytes.data();
  params.bitstreamSizeInBytes = bitstream.bytes.size();
  params.outputTimeStamp = frame.timestamp;
  params.outputDuration = frame.duration;
  params.frameIdx = frame.index;
  set_display_index(params, frame.number);
  params.pictureType = bitstream.type == PictureType::i   ? NV_ENC_PIC_TYPE_IDR
                       : bitstream.type == PictureType::p ? NV_ENC_PIC_TYPE_P
                                                          : NV_ENC_PIC_TYPE_B;
  params.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
  params.frameAvgQP = bitstream.qp;
  params.frameSatd = params.ltrFrameIdx = params.ltrFrameBitmap = params.ltrFrame = 0;
}

void Outputs::unlock(void* handle) {
  const std::lock_guard lock(mutex_);
  Bitstream& bitstream = *bitstream_of(handle);
  require(bitstream.state == Bitstream::State::locked, NV_ENC_ERR_INVALID_CALL,
          "the bitstream buffer is not locked");
  bitstream.state = Bitstream::State::read;
}

std::int64_t Outputs::taken() {
  const std::lock_guard lock(mutex_);
  return taken_;
}

}  // namespace vpipe::nvenc
