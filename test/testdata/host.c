/* host CONFDIR USER ENTERED CYCLES loads and unloads the module so many times,
 * and then once more in a child, as sshd would. It prints the status of the
 * first login and of the child's, and fails if a descriptor was left open. */
#include <security/pam_appl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int converse(int count, const struct pam_message **messages, struct pam_response **out, void *entered)
{
	*out = calloc(count, sizeof(**out));
	for (int i = 0; i < count; i++)
		if (messages[i]->msg_style == PAM_PROMPT_ECHO_OFF)
			(*out)[i].resp = strdup(entered);
	return PAM_SUCCESS;
}

static void no_delay(int status, unsigned microseconds, void *data)
{
	(void)status, (void)microseconds, (void)data;
}

/* A remote login to an account that is not enforced derives no key. rhost
 * is an address, since libpam's audit record would resolve a host name through DNS. */
static int log_in(char **argv, const char *rhost)
{
	const struct pam_conv conversation = {converse, argv[3]};
	pam_handle_t *pamh;
	if (pam_start_confdir("guest", argv[2], &conversation, argv[1], &pamh) != PAM_SUCCESS)
		exit(100);
	pam_set_item(pamh, PAM_FAIL_DELAY, no_delay);
	pam_set_item(pamh, PAM_RHOST, rhost);
	int status = pam_authenticate(pamh, 0);
	if (status == PAM_SUCCESS)
		status = pam_setcred(pamh, PAM_ESTABLISH_CRED);
	pam_end(pamh, status);
	return status;
}

static int lowest_free_descriptor(void)
{
	int fd = dup(STDOUT_FILENO);
	close(fd);
	return fd;
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	int first = log_in(argv, ""), free_at_first = lowest_free_descriptor(), child;
	for (int cycle = 1; cycle < atoi(argv[4]); cycle++)
		log_in(argv, cycle % 100 ? "192.0.2.1" : "");
	if (fork() == 0)
		exit(log_in(argv, ""));
	wait(&child);
	printf("%d %d\n", first, WIFEXITED(child) ? WEXITSTATUS(child) : -1);
	return lowest_free_descriptor() != free_at_first;
}
