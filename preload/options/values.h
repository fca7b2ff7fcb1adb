/* A parser for each kind of value in options.def. */
#pragma once

#include "preload/options/parse.h"

typedef bool value_parser(const struct option_spec *spec, const char *value, void *field,
                          struct text *advice);

value_parser parse_flag, parse_choice, parse_size, parse_size_or_auto, parse_share, parse_count,
    parse_age, parse_depth, parse_status, parse_milliseconds, parse_seconds, parse_percent,
    parse_path, parse_names;
