// Package account says whose key a key is, and keeps an agent's history together when its key is rotated.
//
// An account is one agent at one service: a key, and the keys that replaced it. The database
// holds only their fingerprints. A new key joins an account only if the service proves that it
// is the same agent's or a person says so, never because of an agent id, which anyone can copy.
//
// Key rotation:
//
//   - rotation.go asks the service whether a new key replaces a known one. Start there.
//   - rotation_unproven.go finds the accounts that may be the same agent when there is no proof.
//   - merge.go joins two accounts on a person's word.
//
// The rest:
//
//   - keys.go finds the keys that a process can use.
//   - login.go checks a key and saves it; login_file.go picks its identity file, and
//     login_unwatched.go finds the open needs that are left with no working key.
//   - refusal.go pauses a key that the service refuses, so that it is not retried.
//   - info.go says whether an account has a key and a watcher.
package account
