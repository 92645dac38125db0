package hosts

import (
	"io/fs"
	"os"
)

// copyOwner does nothing: on Windows, a new file inherits its folder's access rights.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

func inheritOwner(string) error { return nil }
