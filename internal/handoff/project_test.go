package handoff

import (
	"testing"

	"handoffd/internal/null"
)

func TestAProjectIsKnownByItsNameOrItsPath(t *testing.T) {
	tests := []struct {
		project null.Text
		caller  string
		in      bool
		other   bool
	}{
		{project: "/srv/shop", caller: "/srv/shop", in: true},
		{project: "/srv/Shop/", caller: "/SRV/shop", in: true},
		{project: " Shop/ ", caller: "/srv/shop", in: true},
		{project: "/srv/Équipe", caller: "équipe", in: true},
		{project: `C:\code\shop\`, caller: "c:/code/shop", in: true},
		{project: "/srv/shop/api", caller: "/srv/shop", in: true},
		{project: "/srv/shopping", caller: "/srv/shop", other: true},
		{project: "/home/ann/shop", caller: "/srv/shop", other: true},
		{project: "billing", caller: "/srv/shop", other: true},
		{project: "", caller: "/srv/shop"},
		{project: "shop", caller: ""},
	}
	for _, test := range tests {
		h := &Handoff{}
		h.Project = test.project
		if InProject(test.project, test.caller) != test.in || h.InOtherProject(test.caller) != test.other {
			t.Errorf("%+v does not hold", test)
		}
	}
}
