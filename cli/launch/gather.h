/* Makes one report of the letters from a tree of processes. */
#pragma once

#include "cli/launch/supervise.h"
#include "cli/reports/model.h"

/* The launched process comes first, even if nothing came from it. */
struct report gather(const struct invocation *invocation, const struct inbox *inbox,
                     struct ending ending);
