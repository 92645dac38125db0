package main

import "os"

func stdio() (in, out *os.File, restore func()) { return os.Stdin, os.Stdout, func() {} }
