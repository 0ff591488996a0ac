/* The account that is logging in, as NSS and the state directory describe it. */
#pragma once

#include <limits.h>
#include <pwd.h>
#include <security/pam_modules.h>
#include <stdbool.h>

/* What finds the files whose existence makes an account enforced. */
struct marker {
	const char *state_directory;
	uid_t uid;
	char name[NAME_MAX + 1];
};

struct account {
	struct passwd entry;
	const char *hash; /* NULL if this process may not read it */
	struct marker marker;
	char strings[16384];
};

/* Returns 0, -ENOENT for an unknown name, or another negative errno if NSS failed or
 * does not know the name of an enforced account. */
int account_find(pam_handle_t *pamh, const char *name, const char *state_directory, struct account *account);

/* Whether this machine's own files hold the account's password. */
bool account_has_local_password(const struct account *account);

/* Whether the account is enforced, also under another name or uid. It follows the
 * daemon's account.Bind as far as that is possible without the password. */
bool marker_exists(const struct marker *marker);
