package main

import (
	"fmt"
	"os"

	"handoffd/internal/rawjson"
	"handoffd/internal/screen"
)

// A failer is a result that is printed, and yet may make the command fail.
type failer interface{ Failed() bool }

// printResult prints what encode returns under --json, and otherwise what show writes.
func printResult[Out any](a *app, out Out, encode func() ([]byte, error), show func(*screen.Page, Out)) error {
	var err error
	if a.json {
		err = printJSON(encode)
	} else {
		page := screen.New(os.Stdout)
		show(page, out)
		err = page.Flush()
	}
	if err != nil {
		return err
	}
	if f, ok := any(out).(failer); ok && f.Failed() {
		return errAlreadyShown
	}
	return nil
}

// printValue is printResult for a value that has no limit on its size.
func printValue[Out any](a *app, out Out, show func(*screen.Page, Out)) error {
	return printResult(a, out, func() ([]byte, error) { return rawjson.Marshal(out) }, show)
}

func printJSON(encode func() ([]byte, error)) error {
	text, err := encode()
	if err != nil {
		return err
	}
	_, err = fmt.Println(screen.JSON(text))
	return err
}
