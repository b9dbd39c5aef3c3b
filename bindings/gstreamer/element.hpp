#pragma once

#include <glib-object.h>

namespace vpipe::gst {

/// Returns the type of `vpipeh264enc`, a `GstVideoEncoder`.
GType element_type();

}  // namespace vpipe::gst
