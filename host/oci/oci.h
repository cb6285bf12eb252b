/* picket as an OCI runtime. docs/containers.md describes it. */
#pragma once

/* Takes the whole command line, and gives an exit status. */
int oci_main(int count, char **words);
