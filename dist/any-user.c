/* A module for glibc's name service, which the image lists after /etc/passwd. ssh does not start for a UID that has no
 * entry, and a read-only root cannot be given one, so this answers for every UID. */

#include <nss.h>
#include <pwd.h>
#include <stddef.h>
#include <unistd.h>

enum nss_status _nss_anyuser_getpwuid_r(uid_t uid, struct passwd *entry, char *buffer, size_t size, int *error)
{
    /* The texts are constants, so they need no room in the caller's buffer. */
    (void)buffer, (void)size, (void)error;
    *entry = (struct passwd){
        .pw_name = "pkg",
        .pw_passwd = "*",
        .pw_uid = uid,
        .pw_gid = getgid(),
        .pw_gecos = "",
        .pw_dir = "/nonexistent",
        .pw_shell = "/bin/sh",
    };
    return NSS_STATUS_SUCCESS;
}
