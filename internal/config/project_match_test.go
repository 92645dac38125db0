package config

import (
	"os"
	"path/filepath"
	"testing"

	"handoffd/internal/null"
)

// workInShop makes a home folder with three repositories and a worktree, and works in ~/shop.
func workInShop(t *testing.T) (home string) {
	home = realPath(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	for name, text := range map[string]string{
		"shop/.git/worktrees/fix/commondir": "../..\n",
		"fix/.git":                          "gitdir: ../shop/.git/worktrees/fix\n",
		"shop/api/main.go":                  "",
		"shopping/.git/HEAD":                "",
		"fork/shop/.git/HEAD":               "",
	} {
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(home, "shop"))
	return home
}

// linkToShop makes ~/link. Windows may refuse, and Wine reports success without making one.
func linkToShop(home string) error {
	link := filepath.Join(home, "link")
	if err := os.Symlink(filepath.Join(home, "shop"), link); err != nil {
		return err
	}
	_, err := os.Lstat(link)
	return err
}

func TestEverySpellingOfAProjectMatchesEveryOtherAndNoOtherProject(t *testing.T) {
	home := workInShop(t)
	folders := []string{".", "./api", "~/shop", "~/shop/", "../fix", filepath.Join(home, "shop")}
	if linkToShop(home) == nil {
		folders = append(folders, "~/link")
	}
	spellings := append([]string{"shop", " Shop ", "acme/shop", "/old/laptop/shop", `C:\Users\ann\shop`}, folders...)
	check := func(these, those []string, want bool) {
		for _, a := range these {
			for _, b := range those {
				if MatchProject(a)(null.Text(b)) != want || MatchProject(b)(null.Text(a)) != want {
					t.Errorf("%q and %q: want a match to be %v, both ways round", a, b, want)
				}
			}
		}
	}
	check(spellings, spellings, true)
	check(spellings, []string{"", "api", "fix", "shopping", "~/shopping", "/old/laptop/billing"}, false)
	check(folders, []string{"~/fork/shop"}, false)
}

func TestAFolderIsStoredAsItsRepositoryAndAnythingElseAsTyped(t *testing.T) {
	shop := filepath.Join(workInShop(t), "shop")
	for typed, want := range map[string]string{
		".": shop, "./api": shop, "~/shop": shop, "../fix": shop,
		"api": "api", "acme/shop": "acme/shop", "/old/laptop/shop": "/old/laptop/shop",
		"": "", "~/": "",
	} {
		if got := ProjectNamed(typed); got != want {
			t.Errorf("%q is stored as %q, want %q", typed, got, want)
		}
	}
}

func TestALinkIsStoredAsTheRepositoryThatItLeadsTo(t *testing.T) {
	home := workInShop(t)
	if err := linkToShop(home); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	if got, want := ProjectNamed("~/link"), filepath.Join(home, "shop"); got != want {
		t.Errorf("it is stored as %q, want %q", got, want)
	}
}

func TestOnlyTwoKnownProjectsCanBeOthers(t *testing.T) {
	home := workInShop(t)
	for _, c := range []struct {
		folder  string
		project null.Text
		want    bool
	}{
		{".", "billing", true},
		{".", "shop", false},
		{".", "", false},
		{home, "billing", false},
	} {
		if got := PlaceOf(c.folder).IsOther(c.project); got != c.want {
			t.Errorf("in %s, IsOther(%q) is %v", c.folder, c.project, got)
		}
	}
}
