#pragma once

inline float negative(float x) { return -x; }
