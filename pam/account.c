#define _GNU_SOURCE
#include "account.h"

#include <dirent.h>
#include <errno.h>
#include <security/pam_modutil.h>
#include <shadow.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_UID ((uid_t)-1)

/* Returns 0 if DIRECTORY/UID-NAME, followed by the two suffixes, exists under the
 * state directory, or else lstat's errno. */
static int stat_entry(const struct marker *marker, const char *directory, const char *suffix, const char *second_suffix)
{
	char path[PATH_MAX];
	struct stat status;
	int length = snprintf(path, sizeof(path), "%s/%s/%lu-%s%s%s", marker->state_directory, directory,
			      (unsigned long)marker->uid, marker->name, suffix, second_suffix);
	if (length < 0 || (size_t)length >= sizeof(path))
		return EOVERFLOW;
	return lstat(path, &status) == 0 ? 0 : errno;
}

static bool is_current_user(const char *name, uid_t uid)
{
	struct passwd entry, *found = NULL;
	char strings[16384];
	return getpwnam_r(name, &entry, strings, sizeof(strings), &found) == 0 && found && found->pw_uid == uid;
}

/* Looks for the marker of another account that has the same uid, or the same name in
 * any case. Only root can list the markers; a screen locker normally follows a
 * login, at which the daemon has moved them. */
static bool related_marker_exists(const struct marker *marker)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/enforced", marker->state_directory);
	DIR *directory = opendir(path);
	if (!directory)
		return false;
	bool found = false;
	for (const struct dirent *entry; !found && (entry = readdir(directory));) {
		char *separator;
		uid_t uid = (uid_t)strtoul(entry->d_name, &separator, 10);
		if (*separator != '-' || uid == 0 || (uid != marker->uid && strcasecmp(separator + 1, marker->name) != 0))
			continue;
		if (marker->uid == NO_UID)
			found = true;
		else if (is_current_user(separator + 1, uid))
			found = uid == marker->uid;
		else /* unless the user has logged in as another person */
			found = stat_entry(marker, "accounts", "/not-", entry->d_name) != 0;
	}
	closedir(directory);
	return found;
}

bool marker_exists(const struct marker *marker)
{
	/* Root is never enforced, so that it can log in whatever state the disk is in. */
	if (marker->uid == 0)
		return false;
	int error = stat_entry(marker, "enforced", "", "");
	return (error != ENOENT && error != ENAMETOOLONG) || related_marker_exists(marker);
}

static struct marker make_marker(const char *state_directory, uid_t uid, const char *name)
{
	struct marker marker = {state_directory, uid, ""};
	snprintf(marker.name, sizeof(marker.name), "%s", name); /* cut short, it is still too long to have a file */
	return marker;
}

int account_find(pam_handle_t *pamh, const char *name, const char *state_directory, struct account *account)
{
	/* A directory that is briefly unreachable answers "no such user", and the password
	 * module's own lookup may then succeed. So that answer is checked twice, and never
	 * believed of a name that has a marker. */
	struct passwd *found = NULL;
	int error = 0;
	for (int lookup_count = 0; lookup_count < 2 && !found && (error == 0 || error == ENOENT || error == ESRCH); lookup_count++)
		error = getpwnam_r(name, &account->entry, account->strings, sizeof(account->strings), &found);
	if (!found && error != 0 && error != ENOENT && error != ESRCH)
		return -error;
	if (!found) {
		const struct marker by_name = make_marker(state_directory, NO_UID, name), own = make_marker(state_directory, getuid(), name);
		return related_marker_exists(&by_name) || (!strchr(name, '/') && stat_entry(&own, "enforced", "", "") == 0) ? -EAGAIN : -ENOENT;
	}

	account->hash = found->pw_passwd;
	if (account->hash && strcmp(account->hash, "x") == 0) {
		const struct spwd *shadow = geteuid() == 0 ? pam_modutil_getspnam(pamh, found->pw_name) : NULL;
		account->hash = shadow ? shadow->sp_pwdp : NULL;
	}
	account->marker = make_marker(state_directory, found->pw_uid, found->pw_name);
	return 0;
}

static bool is_in_passwd_file(const char *name)
{
	FILE *file = fopen("/etc/passwd", "re");
	if (!file)
		return false;
	struct passwd entry, *found = NULL;
	char strings[4096];
	while (fgetpwent_r(file, &entry, strings, sizeof(strings), &found) == 0 && strcmp(entry.pw_name, name) != 0)
		;
	fclose(file);
	return found != NULL;
}

bool account_has_local_password(const struct account *account)
{
	if (account->hash)
		return account->hash[0] == '$';
	return is_in_passwd_file(account->entry.pw_name);
}
