/* A PAM module with pam_sss's rule for prompts: a token on the stack replaces its own.
 *
 *   auth required prompting_module.so SECRET [always] [PROMPT]...
 *
 * It shows each prompt in turn, and succeeds if the last answer is SECRET. With
 * "always" it prompts in spite of a token. */
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <stdlib.h>
#include <string.h>

int pam_sm_authenticate(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	(void)flags;
	const void *token = NULL;
	int always = argc > 1 && strcmp(argv[1], "always") == 0;
	if (!always && pam_get_item(pamh, PAM_AUTHTOK, &token) == PAM_SUCCESS && token)
		return strcmp(token, argv[0]) == 0 ? PAM_SUCCESS : PAM_AUTH_ERR;
	int status = PAM_SUCCESS;
	for (int i = 1 + always; i < argc; i++) {
		char *answer = NULL;
		if ((status = pam_prompt(pamh, PAM_PROMPT_ECHO_OFF, &answer, "%s", argv[i])) != PAM_SUCCESS)
			return status;
		status = answer && strcmp(answer, argv[0]) == 0 ? PAM_SUCCESS : PAM_AUTH_ERR;
		free(answer);
	}
	return status;
}

int pam_sm_setcred(pam_handle_t *pamh, int flags, int argc, const char **argv)
{
	(void)pamh, (void)flags, (void)argc, (void)argv;
	return PAM_SUCCESS;
}
