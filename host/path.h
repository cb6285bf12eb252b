/* Absolute paths as text. Nothing here looks at a file system. The caller owns each new path. */
#pragma once

/* Resolves `path` against `directory`, and leaves out ".", ".." and spare slashes. */
char *path_resolve(const char *directory, const char *path);

/* Gives what follows `directory` in `path`, which is "" if they are equal, or NULL. */
const char *path_inside(const char *directory, const char *path);
