#pragma once

#include "vpipe/c/library.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

typedef struct vpipe_rational {
  int num;
  int den;
} vpipe_rational;

/// The display on which HDR was graded, as SMPTE ST 2086 describes it.
typedef struct vpipe_mastering_display {
  int chromaticities[4][2];  ///< The x and y of red, green, blue and white, in units of 0.00002.
  int64_t max_luminance;     ///< In units of 0.0001 nits, as is the least.
  int64_t min_luminance;
} vpipe_mastering_display;

/// The brightest pixel and the brightest mean of a frame, in nits. 0 is unknown.
typedef struct vpipe_light_levels {
  int max_cll;
  int max_fall;
} vpipe_light_levels;

/// What all pictures of one stream share. They are planar 4:2:0, which with 8 bits is I420.
typedef struct vpipe_video_format {
  size_t size;
  int width;  ///< Even, and at least 2, as is the height.
  int height;
  vpipe_rational frame_rate;
  vpipe_rational time_base;      ///< The seconds in one unit of `pts`; with 0, frames count as evenly spaced.
  vpipe_rational usual_rate;     ///< Between pauses, where `frame_rate` is an average over them; or 0.
  vpipe_rational sample_aspect;  ///< 0 is unknown.
  int primaries;  ///< This, `transfer` and `matrix` are code points of ITU-T H.273, where 2 is "unspecified".
  int transfer;
  int matrix;
  int full_range;
  int64_t centred_chroma;

  // Only HEVC carries these.
  /// 8 or 10, or 12 for lossless grey; 0 is 8. Above 8, a sample lies in the low bits of a word of 16.
  int bit_depth;
  int grey;  ///< The stream is 4:0:0.
  // These may be null, and are read during the call that gets the format.
  const vpipe_mastering_display* mastering_display;
  const vpipe_light_levels* light_levels;
} vpipe_video_format;

/// Fills in the defaults: 25 frames a second, and no size. `size` is the struct's sizeof.
VPIPE_API vpipe_status vpipe_video_format_init(vpipe_video_format* format, size_t size);

/// Rows of samples, `pitch` bytes apart.
typedef struct vpipe_plane {
  const void* data;
  ptrdiff_t pitch;
} vpipe_plane;

typedef struct vpipe_mutable_plane {
  uint8_t* data;
  ptrdiff_t pitch;
} vpipe_mutable_plane;

enum {
  VPIPE_MEMORY_HOST,    ///< Copied before the call returns.
  VPIPE_MEMORY_PINNED,  ///< Read in place: leave it unchanged until the frame's packet is received.
  VPIPE_MEMORY_DEVICE,  ///< Copied on the frame's CUDA stream: later work on that stream may overwrite it.
};

/// Samples are 8 bits, or else 10 or 12 in a little-endian word of 16. See `vpipe_frame_format` for alpha.
enum {
  VPIPE_PIXELS_I420,
  VPIPE_PIXELS_I422,
  VPIPE_PIXELS_I444,
  VPIPE_PIXELS_I420_10,
  VPIPE_PIXELS_I422_10,
  VPIPE_PIXELS_I444_10,
  VPIPE_PIXELS_NV12,
  VPIPE_PIXELS_NV21,
  VPIPE_PIXELS_P010,
  VPIPE_PIXELS_YUYV,
  VPIPE_PIXELS_UYVY,
  VPIPE_PIXELS_GREY,
  VPIPE_PIXELS_RGB,
  VPIPE_PIXELS_BGR,
  VPIPE_PIXELS_RGBA,
  VPIPE_PIXELS_BGRA,
  VPIPE_PIXELS_ARGB,
  VPIPE_PIXELS_ABGR,
  VPIPE_PIXELS_RGB_PLANAR,
  VPIPE_PIXELS_BGR_PLANAR,
  VPIPE_PIXELS_GREY_10,
  VPIPE_PIXELS_GREY_12,
};

/// Integer samples are what the pixel format says. The other types take the place of its 8-bit samples, and
/// 16-bit integers are only for frames.
enum {
  VPIPE_SAMPLES_INTEGER,
  VPIPE_SAMPLES_FLOAT16,
  VPIPE_SAMPLES_BFLOAT16,
  VPIPE_SAMPLES_FLOAT32,
  VPIPE_SAMPLES_UINT16
};

/// Where a subsampled chroma sample lies among its 2x2 pixels.
enum {
  VPIPE_CHROMA_UNSPECIFIED,
  VPIPE_CHROMA_LEFT,
  VPIPE_CHROMA_CENTRE,
  VPIPE_CHROMA_TOP_LEFT,
  VPIPE_CHROMA_TOP,
  VPIPE_CHROMA_BOTTOM_LEFT,
  VPIPE_CHROMA_BOTTOM
};

enum { VPIPE_ALPHA_IGNORED, VPIPE_ALPHA_STRAIGHT, VPIPE_ALPHA_PREMULTIPLIED };

/// Describes a frame that is to be converted, cropped, set upright and scaled to the stream's size.
typedef struct vpipe_frame_format {
  size_t size;
  int pixels;  ///< VPIPE_PIXELS_*
  int width;   ///< As stored.
  int height;
  int full_range;  ///< RGB always has the full range.
  int transpose;   ///< These three set it upright, in this order.
  int mirror;
  int flip;
  int samples;  ///< VPIPE_SAMPLES_*
  /// The floating-point values for the codes 0 and 255. If both are 0, they are 0 and 1.
  float low;
  float high;
  /// With a plane for each component: the bytes from a sample to the next in its row. Null if they touch.
  const ptrdiff_t* sample_step;
  /// The frame's own code points of ITU-T H.273; 0 or 2 is the stream's. It is converted to the stream's
  /// colours, and HDR is tone-mapped if the stream is not HDR.
  int primaries;
  int transfer;
  int matrix;
  int chroma_site;            ///< VPIPE_CHROMA_*
  float peak_nits;            ///< Of HDR: its MaxCLL, or its mastering display's peak. With 0, it is 1,000.
  int alpha;                  ///< VPIPE_ALPHA_*. Unless it is ignored, the frame is laid over the background.
  const uint8_t* background;  ///< Red, green and blue. Null is white.
  /// Unless it is 0, a frame of another shape than the stream's keeps it, between black bars.
  vpipe_rational sample_aspect;
  int crop_left;  ///< The pixels to leave out at each edge, as stored.
  int crop_top;
  int crop_right;
  int crop_bottom;
} vpipe_frame_format;

typedef struct vpipe_frame {
  size_t size;
  vpipe_plane planes[3];
  int64_t pts;                       ///< In any unit; handed back with the frame's packet.
  int64_t duration;                  ///< In the unit of `pts`, and handed back too. 0 is unknown.
  const vpipe_frame_format* format;  ///< Null for a picture of the stream's size and depth.
  void* cuda_stream;                 ///< The `cudaStream_t` that produces a device frame.
  int64_t memory;                    ///< VPIPE_MEMORY_*
  int64_t capture_us;  ///< When it was taken, by CLOCK_MONOTONIC; handed back too. 0 is unknown.
  vpipe_plane alpha;   ///< For a format that reads alpha, if its pixels have none.
} vpipe_frame;

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
