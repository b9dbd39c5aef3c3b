#pragma once

/* Marks what the shared libraries export. */
#define VPIPE_API __attribute__((visibility("default")))
