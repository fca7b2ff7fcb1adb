#pragma once

/* Why preloading cannot replace this file's malloc, as the rest of a sentence about it, or NULL. */
const char *executable_obstacle(const char *path);
