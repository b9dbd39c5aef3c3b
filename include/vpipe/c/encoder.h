#pragma once

#include "vpipe/c/frame.h"
#include "vpipe/c/packet.h"
#include "vpipe/c/settings.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

/// One video stream. One thread at a time may feed it while one receives. A limit is in microseconds.
typedef struct vpipe_encoder vpipe_encoder;

/// A family of encoders on the host, such as `vpipe_io_libavcodec` of vpipe/io/libavcodec.h.
typedef struct vpipe_codecs vpipe_codecs;

/// The GPU encoder. Null `settings` are the defaults. On failure, `*encoder` is null.
VPIPE_API vpipe_status vpipe_encoder_open(const vpipe_video_format* format, const vpipe_settings* settings,
                                          vpipe_encoder** encoder);

/// Opens an encoder on the CPU, with the one of `codecs` that has that `name`. A null name is "auto".
VPIPE_API vpipe_status vpipe_encoder_open_codec(const vpipe_codecs* codecs, const char* name,
                                                const vpipe_video_format* format,
                                                const vpipe_settings* settings, vpipe_encoder** encoder);

/// Drops the frames not yet received, and blocks until the GPU has let go of them. Null is ignored.
VPIPE_API void vpipe_encoder_close(vpipe_encoder* encoder);

typedef struct vpipe_stage_frame {
  size_t size;
  vpipe_mutable_plane planes[3];  ///< I420, which the stage may change.
  int64_t frame;
  int64_t pts;
} vpipe_stage_frame;

/// Some frames of one encoder, in order. The struct is valid during the call, and the planes also in the work
/// that the call queues.
typedef struct vpipe_stage_batch {
  size_t size;
  const vpipe_stage_frame* const* frames;
  int count;
  int width;
  int height;
  int memory;         ///< VPIPE_MEMORY_DEVICE with the GPU encoder.
  void* cuda_stream;  ///< The `cudaStream_t` to queue work on.
  int64_t bit_depth;  ///< That of the stream.
} vpipe_stage_batch;

/// With the GPU encoder, a stage must only queue short kernels, and neither wait nor call the encoder. If a
/// stage or a callback returns anything but 0, that encoder fails.
typedef int (*vpipe_stage)(void* user, const vpipe_stage_batch* batch);
typedef int (*vpipe_packet_callback)(void* user, const vpipe_packet* packet);

/// Before the first frame. `name` has letters, digits and underscores.
VPIPE_API vpipe_status vpipe_encoder_add_stage(vpipe_encoder* encoder, const char* name, vpipe_stage stage,
                                               void* user);

/// Before the first frame: packets go to `callback`, on a thread of this encoder's own.
VPIPE_API vpipe_status vpipe_encoder_set_callback(vpipe_encoder* encoder, vpipe_packet_callback callback,
                                                  void* user);

typedef struct vpipe_sei {
  size_t size;
  /// It is not yet escaped. A payload of type 5, user data, starts with a UUID of 16 bytes.
  const void* payload;
  size_t bytes;
  int64_t type;
} vpipe_sei;

/// How one frame is to be coded. What it points to is copied.
typedef struct vpipe_directions {
  size_t size;
  int idr;
  int qp_memory;            ///< VPIPE_MEMORY_*
  const float* qp_offsets;  ///< For each 16x16 macroblock, row by row.
  size_t qp_count;
  const vpipe_sei* sei;
  size_t sei_count;
} vpipe_directions;

/// Blocks while the ring is full. Here and below, `directions` may be null.
VPIPE_API vpipe_status vpipe_encoder_submit(vpipe_encoder* encoder, const vpipe_frame* frame,
                                            const vpipe_directions* directions);

/// Submits a frame, or returns VPIPE_AGAIN if a packet must be received first.
VPIPE_API vpipe_status vpipe_encoder_try_submit(vpipe_encoder* encoder, const vpipe_frame* frame,
                                                const vpipe_directions* directions);

VPIPE_API vpipe_status vpipe_encoder_full(const vpipe_encoder* encoder, int* full);

/// After VPIPE_OK, the next submit or borrow does not block; VPIPE_AGAIN after `limit`.
VPIPE_API vpipe_status vpipe_encoder_wait_for_room(vpipe_encoder* encoder, int64_t limit);

/// Gives the ring's next I420 picture, to fill and then commit. Blocks while the ring is full.
VPIPE_API vpipe_status vpipe_encoder_borrow(vpipe_encoder* encoder, vpipe_mutable_plane planes[3]);
VPIPE_API vpipe_status vpipe_encoder_commit(vpipe_encoder* encoder, int64_t pts,
                                            const vpipe_directions* directions);

/// Changes the rates that it was opened with, with no key frame. Some may be VPIPE_UNSET.
VPIPE_API vpipe_status vpipe_encoder_set_bitrate(vpipe_encoder* encoder, int64_t bitrate, int64_t maxrate,
                                                 int64_t bufsize);

/// With `low_latency`: the frame with this `pts`, and so all after it, did not reach the decoder. The next
/// predicts only from older ones, or is an IDR picture.
VPIPE_API vpipe_status vpipe_encoder_invalidate(vpipe_encoder* encoder, int64_t pts);

/// The packets of all frames so far will come with no further frame. Neither call blocks.
VPIPE_API vpipe_status vpipe_encoder_flush(vpipe_encoder* encoder);
VPIPE_API vpipe_status vpipe_encoder_finish(vpipe_encoder* encoder);

/// Blocks until the callback has had every packet up to the last flush or finish; VPIPE_AGAIN after `limit`.
VPIPE_API vpipe_status vpipe_encoder_wait(vpipe_encoder* encoder);
VPIPE_API vpipe_status vpipe_encoder_wait_for(vpipe_encoder* encoder, int64_t limit);

/// These give the next packet. The first blocks, the second does not, and the third waits up to `limit`. They
/// return VPIPE_AGAIN if no packet was ready, and VPIPE_END after the last.
VPIPE_API vpipe_status vpipe_encoder_receive(vpipe_encoder* encoder, vpipe_packet* packet);
VPIPE_API vpipe_status vpipe_encoder_try_receive(vpipe_encoder* encoder, vpipe_packet* packet);
VPIPE_API vpipe_status vpipe_encoder_receive_for(vpipe_encoder* encoder, vpipe_packet* packet, int64_t limit);

/// From any thread: makes calls on both sides, blocked or later, fail.
VPIPE_API vpipe_status vpipe_encoder_cancel(vpipe_encoder* encoder);

/// Its strings last until the encoder is closed.
typedef struct vpipe_encoder_info {
  size_t size;
  const char* name;    ///< "gpu", or the codec's.
  const char* device;  ///< "cuda:N" or "cpu".
  size_t device_memory;
  const char* stage_names[VPIPE_MAX_CUSTOM_STAGES];  ///< Null past the last.
  int64_t delay;                                     ///< The most later frames that a packet waits for.
} vpipe_encoder_info;

/// Any thread may call it, once the stages have been added.
VPIPE_API vpipe_status vpipe_encoder_get_info(const vpipe_encoder* encoder, vpipe_encoder_info* info);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
