#include "vpipe/io/libavcodec.h"

#include "bindings/c/conversions.hpp"
#include "vpipe/io/libavcodec.hpp"
#include "vpipe/io/log.hpp"

const vpipe_codecs* vpipe_io_libavcodec() {
  static constexpr vpipe_codecs kCodecs{vpipe::io::open_codec};
  return &kCodecs;
}

void vpipe_io_capture_ffmpeg_log() {
  vpipe::io::capture_ffmpeg_log();
}
