// Package testkit is the folder of test support. The handoffd program imports none of it.
//
//   - rig runs the real binary against fakeapi, in a scratch home.
//   - seed fills a database with a plausible history.
//   - property runs property tests with a fixed seed.
//   - testenv lets a test depend on a program that is not part of Go.
package testkit
