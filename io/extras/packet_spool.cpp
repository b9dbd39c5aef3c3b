#include "io/extras/packet_spool.hpp"

#include <cerrno>
#include <utility>

namespace vpipe::io {
namespace {

/// In the file, this is followed by the packet's bytes, and by each `SideData` with its own.
struct Record {
  std::int64_t position;
  std::int64_t pts;
  std::int64_t dts;
  std::int64_t duration;
  std::int64_t size;
  int flags;
  int side_data;
};

struct SideData {
  std::int64_t type;
  std::int64_t size;
};

std::int64_t memory_of(const AVPacket& packet) {
  constexpr int kOverhead = 400;
  return packet.size + kOverhead;
}

void require(bool done) {
  if (!done) check(AVERROR(errno != 0 ? errno : EIO), "cannot keep the audio in a temporary file");
}

}  // namespace

void PacketSpool::push(Entry entry) {
  room_ > 0 && read_at_ == write_at_ ? keep(std::move(entry)) : spill(entry);
}

const PacketSpool::Entry* PacketSpool::peek(std::size_t index) {
  while (entries_.size() <= index && read_at_ < write_at_) keep(read_back());
  if (read_at_ == write_at_) read_at_ = write_at_ = 0;
  return index < entries_.size() ? &entries_[index] : nullptr;
}

PacketSpool::Entry PacketSpool::pop() {
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  room_ += memory_of(*entry.packet);
  return entry;
}

void PacketSpool::keep(Entry entry) {
  room_ -= memory_of(*entry.packet);
  entries_.push_back(std::move(entry));
}

void PacketSpool::spill(const Entry& entry) {
  if (!file_) file_.reset(std::tmpfile());
  require(file_ && fseeko(file_.get(), write_at_, SEEK_SET) == 0);
  const auto put = [&](const void* bytes, std::size_t size) {
    require(size == 0 || std::fwrite(bytes, size, 1, file_.get()) == 1);
    write_at_ += static_cast<std::int64_t>(size);
  };
  const AVPacket& p = *entry.packet;
  const Record record{entry.position, p.pts, p.dts, p.duration, p.size, p.flags, p.side_data_elems};
  put(&record, sizeof record);
  put(p.data, p.size);
  for (const AVPacketSideData& data : std::span(p.side_data, p.side_data_elems)) {
    const SideData header{data.type, static_cast<std::int64_t>(data.size)};
    put(&header, sizeof header);
    put(data.data, data.size);
  }
}

PacketSpool::Entry PacketSpool::read_back() {
  require(fseeko(file_.get(), read_at_, SEEK_SET) == 0);
  const auto get = [&](void* bytes, std::size_t size) {
    require(size == 0 || (bytes != nullptr && std::fread(bytes, size, 1, file_.get()) == 1));
    read_at_ += static_cast<std::int64_t>(size);
  };
  Record record{};
  get(&record, sizeof record);
  auto packet = own(av_packet_alloc());
  av_new_packet(packet.get(), static_cast<int>(record.size));
  get(packet->data, record.size);
  packet->pts = record.pts;
  packet->dts = record.dts;
  packet->duration = record.duration;
  packet->flags = record.flags;
  for (int i = 0; i < record.side_data; ++i) {
    SideData header{};
    get(&header, sizeof header);
    get(av_packet_new_side_data(packet.get(), static_cast<AVPacketSideDataType>(header.type), header.size),
        header.size);
  }
  return {std::move(packet), record.position};
}

}  // namespace vpipe::io
