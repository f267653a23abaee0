// A disk that ignores case and Unicode's forms and keeps each name as it was made, as macOS's does by default.
// It is a FUSE view of another folder. Usage: ignoring-case FOLDER MOUNT_POINT [decomposing]. It runs until its
// standard input ends. With the last word it stores new names in their decomposed form, as HFS+ does.
#define _GNU_SOURCE
#define FUSE_USE_VERSION 34
#include <dirent.h>
#include <errno.h>
#include <fuse3/fuse_lowlevel.h>
#include <limits.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unicase.h>
#include <uninorm.h>
#include <unistd.h>
#include <unistr.h>

// Each other spelling of a name is a node of its own. With one node, the kernel would skip a rename between the two.
struct node {
  ino_t ino;
  char *spelling;
  int fd;
  uint64_t lookups;
  char path[32];
};

static struct node root;
static void *nodes;
static int decomposes;
static char buffer[1 << 20];

static struct node *node_of(fuse_ino_t id) { return id == FUSE_ROOT_ID ? &root : (struct node *)id; }
static int fd_of(fuse_ino_t id) { return node_of(id)->fd; }
static void reply_status(fuse_req_t req, long result) { fuse_reply_err(req, result < 0 ? errno : 0); }

static int compare_nodes(const void *first, const void *second) {
  const struct node *a = first, *b = second;
  return a->ino == b->ino ? strcmp(a->spelling, b->spelling) : a->ino < b->ino ? -1 : 1;
}

static int is_ascii(const char *name) {
  for (; *name; name++)
    if (*name & 0x80) return 0;
  return 1;
}

static int is_same_name(const char *a, const char *b) {
  if (is_ascii(a) && is_ascii(b)) return strcasecmp(a, b) == 0;
  const uint8_t *x = (const uint8_t *)a, *y = (const uint8_t *)b;
  if (u8_check(x, strlen(a)) || u8_check(y, strlen(b))) return 0;
  int order;
  return u8_casecmp(x, strlen(a), y, strlen(b), NULL, UNINORM_NFD, &order) == 0 && order == 0;
}

// The name that a new entry gets. It is valid until the next call.
static const char *new_name_of(const char *name) {
  static uint8_t decomposed[4 * NAME_MAX];
  size_t length = sizeof decomposed;
  if (!decomposes) return name;
  return (const char *)u8_normalize(UNINORM_NFD, (const uint8_t *)name, strlen(name) + 1, decomposed, &length);
}

// The name that the folder has for `name`, or `name`. It is valid until the next call.
static const char *stored(fuse_ino_t parent, const char *name) {
  static char found[NAME_MAX + 1];
  struct stat stat;
  if (fstatat(fd_of(parent), name, &stat, AT_SYMLINK_NOFOLLOW) == 0) return name;
  DIR *folder = opendir(node_of(parent)->path);
  if (!folder) return name;
  struct dirent *entry;
  while ((entry = readdir(folder)) && !is_same_name(entry->d_name, name)) {}
  if (entry) name = strcpy(found, entry->d_name);
  closedir(folder);
  return name;
}

// A change under one spelling is a change under all, so the kernel may keep only the stored names of folders. That saves
// most of the requests. Its price: a folder that is moved or removed under another spelling is still found under its own.
static int look_up(fuse_ino_t parent, const char *name, struct fuse_entry_param *entry) {
  const char *own = stored(parent, name);
  *entry = (struct fuse_entry_param){0};
  if (fstatat(fd_of(parent), own, &entry->attr, AT_SYMLINK_NOFOLLOW) < 0) return -1;
  struct node key = {.ino = entry->attr.st_ino, .spelling = own == name ? "" : (char *)name};
  struct node **known = tfind(&key, &nodes, compare_nodes);
  struct node *node = known ? *known : NULL;
  if (!node) {
    if ((key.fd = openat(fd_of(parent), own, O_PATH | O_NOFOLLOW)) < 0) return -1;
    key.spelling = strdup(key.spelling);
    sprintf(key.path, "/proc/self/fd/%d", key.fd);
    node = memcpy(malloc(sizeof key), &key, sizeof key);
    tsearch(node, &nodes, compare_nodes);
  }
  node->lookups++;
  entry->ino = (fuse_ino_t)node;
  if (own == name && S_ISDIR(entry->attr.st_mode)) entry->entry_timeout = 3600;
  return 0;
}

static void reply_entry(fuse_req_t req, int result, fuse_ino_t parent, const char *name) {
  struct fuse_entry_param entry;
  if (result < 0 || look_up(parent, name, &entry) < 0) fuse_reply_err(req, errno);
  else fuse_reply_entry(req, &entry);
}

static void on_init(void *data, struct fuse_conn_info *connection) {
  connection->want &= ~(FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_ATOMIC_O_TRUNC);
}

static void on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name) { reply_entry(req, 0, parent, name); }

static void on_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups) {
  struct node *node = node_of(id);
  if (node != &root && (node->lookups -= lookups) == 0) {
    tdelete(node, &nodes, compare_nodes);
    close(node->fd);
    free(node->spelling);
    free(node);
  }
  fuse_reply_none(req);
}

static void on_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
  struct stat stat;
  if (fstat(fd_of(id), &stat) < 0) fuse_reply_err(req, errno);
  else fuse_reply_attr(req, &stat, 0);
}

static struct timespec time_to_set(struct timespec time, int is_set, int is_now) {
  return is_now ? (struct timespec){0, UTIME_NOW} : is_set ? time : (struct timespec){0, UTIME_OMIT};
}

static void on_setattr(fuse_req_t req, fuse_ino_t id, struct stat *to, int set, struct fuse_file_info *file) {
  const char *path = node_of(id)->path;
  uid_t user = set & FUSE_SET_ATTR_UID ? to->st_uid : -1;
  gid_t group = set & FUSE_SET_ATTR_GID ? to->st_gid : -1;
  struct timespec times[] = {time_to_set(to->st_atim, set & FUSE_SET_ATTR_ATIME, set & FUSE_SET_ATTR_ATIME_NOW),
                             time_to_set(to->st_mtim, set & FUSE_SET_ATTR_MTIME, set & FUSE_SET_ATTR_MTIME_NOW)};
  int result = 0;
  if (set & (FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID)) result |= fchownat(fd_of(id), "", user, group, AT_EMPTY_PATH);
  if (set & FUSE_SET_ATTR_MODE) result |= chmod(path, to->st_mode);
  if (set & FUSE_SET_ATTR_SIZE) result |= file ? ftruncate(file->fh, to->st_size) : truncate(path, to->st_size);
  result |= utimensat(AT_FDCWD, path, times, 0);
  if (result < 0) fuse_reply_err(req, errno);
  else on_getattr(req, id, file);
}

static void on_readlink(fuse_req_t req, fuse_ino_t id) {
  ssize_t length = readlinkat(fd_of(id), "", buffer, PATH_MAX);
  if (length < 0) return reply_status(req, length);
  buffer[length] = 0;
  fuse_reply_readlink(req, buffer);
}

// The kernel has looked a new name up just before, so nothing has another spelling of it.
static void on_mknod(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode, dev_t device) {
  reply_entry(req, mknodat(fd_of(parent), new_name_of(name), mode, device), parent, name);
}

static void on_mkdir(fuse_req_t req, fuse_ino_t parent, const char *name, mode_t mode) {
  reply_entry(req, mkdirat(fd_of(parent), new_name_of(name), mode), parent, name);
}

static void on_symlink(fuse_req_t req, const char *target, fuse_ino_t parent, const char *name) {
  reply_entry(req, symlinkat(target, fd_of(parent), new_name_of(name)), parent, name);
}

static void on_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t parent, const char *name) {
  reply_entry(req, linkat(AT_FDCWD, node_of(id)->path, fd_of(parent), new_name_of(name), AT_SYMLINK_FOLLOW), parent, name);
}

static void on_unlink(fuse_req_t req, fuse_ino_t parent, const char *name) {
  reply_status(req, unlinkat(fd_of(parent), stored(parent, name), 0));
}

static void on_rmdir(fuse_req_t req, fuse_ino_t parent, const char *name) {
  reply_status(req, unlinkat(fd_of(parent), stored(parent, name), AT_REMOVEDIR));
}

// A file that replaces another takes that one's spelling.
static void on_rename(fuse_req_t req, fuse_ino_t parent, const char *name, fuse_ino_t new_parent, const char *new_name,
                      unsigned flags) {
  const char *from = strcpy(buffer, stored(parent, name));
  const char *to = stored(new_parent, new_name);
  if (node_of(parent)->ino == node_of(new_parent)->ino && strcmp(from, to) == 0) to = new_name;
  reply_status(req, renameat2(fd_of(parent), from, fd_of(new_parent), new_name_of(to), flags));
}

static void on_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
  int fd = open(node_of(id)->path, file->flags & ~(O_NOFOLLOW | O_DIRECT));
  if (fd < 0) return reply_status(req, fd);
  file->fh = fd;
  fuse_reply_open(req, file);
}

static void on_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
  ssize_t length = pread(file->fh, buffer, size, offset);
  if (length < 0) reply_status(req, length);
  else fuse_reply_buf(req, buffer, length);
}

static void on_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *file) {
  ssize_t length = pwrite(file->fh, data, size, offset);
  if (length < 0) reply_status(req, length);
  else fuse_reply_write(req, length);
}

static void on_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file) {
  reply_status(req, close(file->fh));
}

static void on_readdir(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
  static char entries[1 << 16];
  lseek(file->fh, offset, SEEK_SET);
  ssize_t length = getdents64(file->fh, entries, sizeof entries);
  size_t used = 0;
  for (ssize_t at = 0; at < length;) {
    struct dirent64 *entry = (struct dirent64 *)(entries + at);
    struct stat stat = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
    size_t needed = fuse_add_direntry(req, buffer + used, size - used, entry->d_name, &stat, entry->d_off);
    if (needed > size - used) break;
    used += needed;
    at += entry->d_reclen;
  }
  fuse_reply_buf(req, buffer, used);
}

static void on_statfs(fuse_req_t req, fuse_ino_t id) {
  struct statvfs stat;
  if (fstatvfs(root.fd, &stat) < 0) fuse_reply_err(req, errno);
  else fuse_reply_statfs(req, &stat);
}

static void on_access(fuse_req_t req, fuse_ino_t id, int mode) { reply_status(req, access(node_of(id)->path, mode)); }

static const struct fuse_lowlevel_ops operations = {
    .init = on_init,       .lookup = on_lookup,   .forget = on_forget,     .getattr = on_getattr,
    .setattr = on_setattr, .access = on_access,   .readlink = on_readlink, .mknod = on_mknod,
    .mkdir = on_mkdir,     .symlink = on_symlink, .link = on_link,         .unlink = on_unlink,
    .rmdir = on_rmdir,     .rename = on_rename,   .open = on_open,         .read = on_read,
    .write = on_write,     .release = on_release, .opendir = on_open,      .readdir = on_readdir,
    .statfs = on_statfs,   .releasedir = on_release,
};

int main(int count, char **args) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  umask(0);
  decomposes = count == 4;
  if (count < 3 || (root.fd = open(args[1], O_PATH)) < 0) return 2;
  sprintf(root.path, "/proc/self/fd/%d", root.fd);
  struct fuse_args options = FUSE_ARGS_INIT(1, args);
  struct fuse_session *session = fuse_session_new(&options, &operations, sizeof operations, NULL);
  if (!session || fuse_set_signal_handlers(session) < 0 || fuse_session_mount(session, args[2]) < 0) return 1;
  puts("mounted");
  fflush(stdout);

  struct pollfd inputs[] = {{STDIN_FILENO, POLLIN}, {fuse_session_fd(session), POLLIN}};
  struct fuse_buf request = {0};
  while (!fuse_session_exited(session) && poll(inputs, 2, -1) > 0 && !inputs[0].revents) {
    if (fuse_session_receive_buf(session, &request) > 0) fuse_session_process_buf(session, &request);
  }
  fuse_session_unmount(session);
  return 0;
}
