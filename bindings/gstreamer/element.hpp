#pragma once

#include <glib-object.h>

#include "vpipe/settings.hpp"

namespace vpipe::gst {

/// Returns the type of `vpipeh264enc` or `vpipeh265enc`, a `GstVideoEncoder`. Call it once for each codec.
GType register_element_type(Standard codec);

}  // namespace vpipe::gst
