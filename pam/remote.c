#define _GNU_SOURCE
#include "remote.h"

#include <arpa/inet.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-login.h>

static bool is_loopback(const char *host)
{
	struct in_addr ipv4;
	struct in6_addr ipv6;
	if (inet_pton(AF_INET, host, &ipv4) == 1)
		return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	if (inet_pton(AF_INET6, host, &ipv6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&ipv6) || (IN6_IS_ADDR_V4MAPPED(&ipv6) && ipv6.s6_addr[12] == IN_LOOPBACKNET);
	return strcasecmp(host, "localhost") == 0 || strcasecmp(host, "localhost.localdomain") == 0;
}

/* Lockers such as xsecurelock name the loopback host, and logind then decides. For sshd
 * or another system service, a loopback peer is any local user, or a proxy. */
bool is_remote_login(const char *host, const char *tty)
{
	uid_t session_uid;
	return *host && (!is_loopback(host) || strcmp(tty, "ssh") == 0 || (sd_booted() > 0 && sd_pid_get_owner_uid(0, &session_uid) < 0));
}
