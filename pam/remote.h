#pragma once

#include <stdbool.h>

/* Whether the items PAM_RHOST and PAM_TTY describe a login over the network. */
bool is_remote_login(const char *host, const char *tty);
