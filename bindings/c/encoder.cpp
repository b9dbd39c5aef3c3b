#include <chrono>
#include <climits>
#include <deque>
#include <utility>

#include "bindings/c/boundary.hpp"
#include "bindings/c/conversions.hpp"
#include "vpipe/error.hpp"

using namespace vpipe;
using namespace vpipe::c;

struct vpipe_encoder {
  explicit vpipe_encoder(Encoder opened)
      : name(opened.name()), device(opened.device()), encoder(std::move(opened)) {}

  std::string name;
  std::string device;
  std::deque<std::string> stage_names;  ///< Its elements never move.
  std::vector<Sei> sei;                 ///< Of the frame that is being submitted.
  Encoder encoder;                      ///< Closes first: until then, its callback may use the rest.
};

namespace {

Encoder& encoder_of(vpipe_encoder* handle) {
  return required(handle, "encoder").encoder;
}

template <class Element>
std::span<const Element> span_of(const Element* data, std::size_t count, const char* name) {
  if (data == nullptr && count > 0) reject_null(name);
  return {data, count};
}

Directions directions_of(const vpipe_directions* directions, vpipe_encoder* handle) {
  if (directions == nullptr) return {};
  const vpipe_directions c = read(directions, "directions");
  if (c.qp_offsets != nullptr && c.qp_count == 0)
    throw UsageError("`directions.qp_offsets` needs its `qp_count`");
  read_array(c.sei, c.sei_count, "directions.sei", handle->sei, [](const vpipe_sei& sei) {
    return Sei{span_of(static_cast<const std::uint8_t*>(sei.payload), sei.bytes, "directions.sei.payload"),
               in_range(sei.type, INT_MIN, INT_MAX, "directions.sei.type")};
  });
  return {.idr = c.idr != 0,
          .qp_offsets = span_of(c.qp_offsets, c.qp_count, "directions.qp_offsets"),
          .qp_memory = memory_of(c.qp_memory, "directions.qp_memory"),
          .sei = handle->sei};
}

vpipe_status ok_or_again(bool done) {
  return done ? VPIPE_OK : VPIPE_AGAIN;
}

template <class Receive>
vpipe_status hand_out(vpipe_encoder* handle, vpipe_packet* packet, const Receive& receive) {
  return guarded([&] {
    Encoder& encoder = encoder_of(handle);
    size_of(packet, "packet");  // Before a packet is taken, which would be lost.
    const std::optional<Packet> next = receive(encoder);
    if (!next) return encoder.drained() ? VPIPE_END : VPIPE_AGAIN;
    write(c_packet(*next), packet, "packet");
    return VPIPE_OK;
  });
}

/// The vectors keep their room from batch to batch.
struct StageCaller {
  std::string name;
  vpipe_stage stage;
  void* user;
  std::vector<vpipe_stage_frame> frames{};
  std::vector<const vpipe_stage_frame*> pointers{};

  void operator()(const StageBatch& batch) {
    frames.resize(batch.frames.size());
    pointers.resize(frames.size());
    for (std::size_t i = 0; i < frames.size(); ++i) {
      frames[i] = {sizeof(vpipe_stage_frame), {}, batch.frames[i].frame, batch.frames[i].pts};
      copy_planes(batch.frames[i].picture, frames[i].planes);
      pointers[i] = &frames[i];
    }
    const vpipe_stage_batch c{.size = sizeof(vpipe_stage_batch),
                              .frames = pointers.data(),
                              .count = static_cast<int>(frames.size()),
                              .width = batch.width,
                              .height = batch.height,
                              .memory = static_cast<int>(batch.memory),
                              .cuda_stream = batch.cuda_stream,
                              .bit_depth = batch.bit_depth};
    if (const int result = stage(user, &c))
      throw Error("the stage " + name + " returned " + std::to_string(result));
  }
};

}  // namespace

vpipe_status vpipe_encoder_open(const vpipe_video_format* format, const vpipe_settings* settings,
                                vpipe_encoder** encoder) {
  return open_handle(encoder, "encoder", [&] {
    return new vpipe_encoder(Encoder(video_format_of(format), settings_of(settings)));
  });
}

vpipe_status vpipe_encoder_open_codec(const vpipe_codecs* codecs, const char* name,
                                      const vpipe_video_format* format, const vpipe_settings* settings,
                                      vpipe_encoder** encoder) {
  return open_handle(encoder, "encoder", [&] {
    const VideoFormat video = video_format_of(format);
    const Settings ours = settings_of(settings);
    auto codec = required(codecs, "codecs").open(name != nullptr ? name : "auto", video, ours);
    return new vpipe_encoder(Encoder(video, ours, std::move(codec)));
  });
}

void vpipe_encoder_close(vpipe_encoder* encoder) {
  delete encoder;
}

vpipe_status vpipe_encoder_add_stage(vpipe_encoder* encoder, const char* name, vpipe_stage stage,
                                     void* user) {
  return guarded([&] {
    const StageCaller caller{&required(name, "name"), required(stage, "stage"), user};
    encoder_of(encoder).add_stage({caller.name, caller});
    encoder->stage_names.push_back(caller.name);
  });
}

vpipe_status vpipe_encoder_set_callback(vpipe_encoder* encoder, vpipe_packet_callback callback, void* user) {
  return guarded([&] {
    required(callback, "callback");
    encoder_of(encoder).set_callback([=](const Packet& packet) {
      const vpipe_packet c = c_packet(packet);
      if (const int result = callback(user, &c))
        throw Error("the callback returned " + std::to_string(result));
    });
  });
}

vpipe_status vpipe_encoder_submit(vpipe_encoder* encoder, const vpipe_frame* frame,
                                  const vpipe_directions* directions) {
  return guarded([&] { encoder_of(encoder).submit(frame_of(frame), directions_of(directions, encoder)); });
}

vpipe_status vpipe_encoder_try_submit(vpipe_encoder* encoder, const vpipe_frame* frame,
                                      const vpipe_directions* directions) {
  return guarded([&] {
    return ok_or_again(encoder_of(encoder).try_submit(frame_of(frame), directions_of(directions, encoder)));
  });
}

vpipe_status vpipe_encoder_full(const vpipe_encoder* encoder, int* full) {
  return guarded([&] { required(full, "full") = required(encoder, "encoder").encoder.full(); });
}

vpipe_status vpipe_encoder_wait_for_room(vpipe_encoder* encoder, int64_t limit) {
  return guarded(
      [&] { return ok_or_again(encoder_of(encoder).wait_for_room(std::chrono::microseconds(limit))); });
}

vpipe_status vpipe_encoder_borrow(vpipe_encoder* encoder, vpipe_mutable_plane planes[3]) {
  return guarded([&] {
    required(planes, "planes");
    copy_planes(encoder_of(encoder).borrow(), planes);
  });
}

vpipe_status vpipe_encoder_commit(vpipe_encoder* encoder, int64_t pts, const vpipe_directions* directions) {
  return guarded([&] { encoder_of(encoder).commit(pts, directions_of(directions, encoder)); });
}

vpipe_status vpipe_encoder_set_bitrate(vpipe_encoder* encoder, int64_t bitrate, int64_t maxrate,
                                       int64_t bufsize) {
  return guarded([&] {
    encoder_of(encoder).set_bitrate({unless_unset(bitrate), unless_unset(maxrate), unless_unset(bufsize)});
  });
}

vpipe_status vpipe_encoder_invalidate(vpipe_encoder* encoder, int64_t pts) {
  return guarded([&] { encoder_of(encoder).invalidate(pts); });
}

vpipe_status vpipe_encoder_flush(vpipe_encoder* encoder) {
  return guarded([&] { encoder_of(encoder).flush(); });
}

vpipe_status vpipe_encoder_finish(vpipe_encoder* encoder) {
  return guarded([&] { encoder_of(encoder).finish(); });
}

vpipe_status vpipe_encoder_wait(vpipe_encoder* encoder) {
  return guarded([&] { encoder_of(encoder).wait(); });
}

vpipe_status vpipe_encoder_wait_for(vpipe_encoder* encoder, int64_t limit) {
  return guarded([&] { return ok_or_again(encoder_of(encoder).wait_for(std::chrono::microseconds(limit))); });
}

vpipe_status vpipe_encoder_receive(vpipe_encoder* encoder, vpipe_packet* packet) {
  return hand_out(encoder, packet, [](Encoder& ours) { return ours.receive(); });
}

vpipe_status vpipe_encoder_try_receive(vpipe_encoder* encoder, vpipe_packet* packet) {
  return hand_out(encoder, packet, [](Encoder& ours) { return ours.try_receive(); });
}

vpipe_status vpipe_encoder_receive_for(vpipe_encoder* encoder, vpipe_packet* packet, int64_t limit) {
  return hand_out(encoder, packet,
                  [&](Encoder& ours) { return ours.receive_for(std::chrono::microseconds(limit)); });
}

vpipe_status vpipe_encoder_cancel(vpipe_encoder* encoder) {
  return guarded([&] { encoder_of(encoder).cancel(); });
}

vpipe_status vpipe_encoder_get_info(const vpipe_encoder* encoder, vpipe_encoder_info* info) {
  return guarded([&] {
    const vpipe_encoder& handle = required(encoder, "encoder");
    vpipe_encoder_info ours{
        sizeof ours, handle.name.c_str(),   handle.device.c_str(), handle.encoder.device_memory(),
        {},          handle.encoder.delay()};
    for (int i = 0; const std::string& name : handle.stage_names) ours.stage_names[i++] = name.c_str();
    write(ours, info, "info");
  });
}
