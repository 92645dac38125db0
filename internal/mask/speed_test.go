package mask

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func BenchmarkText(b *testing.B) {
	filled, _ := fill(rand.New(rand.NewPCG(1, 2)), strings.Join(reports(b), "\n"))
	texts := []struct{ name, text string }{
		{"prose", "The nightly export stops after 500 rows, and the page at /admin/orders then shows an empty table."},
		{"talk", "The access token has expired and the password reset link is never sent to the user's address."},
		{"russian", "Ночной экспорт останавливается после 500 строк, и страница заказов показывает пустую таблицу."},
		{"chinese", "每晚的导出在五百行之后停止，订单页面随后显示一个空的表格，请帮忙查看原因。"},
		{"reports", filled},
	}
	for _, c := range texts {
		b.Run(c.name, func(b *testing.B) {
			masker := New()
			b.SetBytes(int64(len(c.text)))
			for b.Loop() {
				masker.Text(c.text)
			}
		})
	}
}
