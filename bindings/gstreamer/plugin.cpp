// The plugin's entry point, and its log.

#include <exception>

#include "bindings/gstreamer/element.hpp"
#include "bindings/gstreamer/gstreamer.hpp"
#include "vpipe/error.hpp"
#include "vpipe/log.hpp"

namespace vpipe::gst {
namespace {

void write_log(GstDebugLevel level, gpointer object, const char* line) {
  GST_CAT_LEVEL_LOG(log_category(), level, object, "%s", line);
}

void forward_library_log(LogLevel level, std::string_view line) {
  constexpr GstDebugLevel kLevels[] = {GST_LEVEL_DEBUG, GST_LEVEL_INFO, GST_LEVEL_WARNING, GST_LEVEL_ERROR};
  write_log(kLevels[static_cast<int>(level)], nullptr, std::string(line).c_str());
}

void post(GstVideoEncoder* element, GstMessageType type, GQuark domain, int code, const char* line) {
  write_log(type == GST_MESSAGE_ERROR ? GST_LEVEL_ERROR : GST_LEVEL_WARNING, element, line);
  gst_element_message_full(GST_ELEMENT_CAST(element), type, domain, code, g_strdup(line), nullptr, __FILE__,
                           G_STRFUNC, __LINE__);
}

gboolean register_elements(GstPlugin* plugin) noexcept {
  try {
    // spdlog would write to stdout, where a pipeline's video may go.
    set_log_handler(forward_library_log, LogLevel::debug);
  } catch (const std::exception& error) {
    write_log(GST_LEVEL_ERROR, plugin, error.what());
    return FALSE;
  }
  // They rank below x264enc and x265enc, so that installing them does not change what encodebin picks.
  const auto add = [&](const char* name, Standard codec) {
    return gst_element_register(plugin, name, GST_RANK_SECONDARY, register_element_type(codec)) != FALSE;
  };
  return add("vpipeh264enc", Standard::h264) && add("vpipeh265enc", Standard::hevc) ? TRUE : FALSE;
}

}  // namespace

GstDebugCategory* log_category() {
  static GstDebugCategory* const category = [] {
    GstDebugCategory* made = nullptr;
    GST_DEBUG_CATEGORY_INIT(made, "vpipe", 0, "H.264 and H.265 encoding in CUDA kernels");
    return made;
  }();
  return category;
}

void log_info(GstVideoEncoder* element, const std::string& line) {
  write_log(GST_LEVEL_INFO, element, line.c_str());
}

void post_warning(GstVideoEncoder* element, const std::string& line) {
  post(element, GST_MESSAGE_WARNING, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS, line.c_str());
}

void post_current_exception(GstVideoEncoder* element) noexcept {
  try {
    throw;
  } catch (const UsageError& error) {
    post(element, GST_MESSAGE_ERROR, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS, error.what());
  } catch (const std::exception& error) {
    post(element, GST_MESSAGE_ERROR, GST_STREAM_ERROR, GST_STREAM_ERROR_ENCODE, error.what());
  }
}

}  // namespace vpipe::gst

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, vpipe, "H.264 and H.265 encoding in CUDA kernels",
                  vpipe::gst::register_elements, VPIPE_VERSION, "Apache 2.0", PACKAGE,
                  "Unknown package origin")
