package report

import (
	"fmt"
	"html"
	"strings"
)

const (
	panelWidth, panelHeight = 440, 138
	margin, barStep         = 20, 22
	nameWidth, barWidth     = 112, 200
)

// Chart draws each headline as a panel of bars with a scale of its own, starting at zero.
func (r Results) Chart() string {
	var panels [][]line
	for _, l := range r.measured(headlines) {
		if l.label != "" {
			own := l
			own.other = Flashgate
			panels = append(panels, []line{own})
		}
		if _, measured := r.median(l.row, l.other, l.metric); measured {
			panels[len(panels)-1] = append(panels[len(panels)-1], l)
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" font-family="system-ui, sans-serif" font-size="12" fill="#171a21">
<title>Flashgate and its rivals, side by side</title>
<rect width="100%%" height="100%%" rx="12" fill="#fff"/>
`, 2*panelWidth+margin, (len(panels)+1)/2*panelHeight+margin)
	for i, bars := range panels {
		fmt.Fprintf(&svg, "<g transform=\"translate(%d %d)\">\n", margin+i%2*panelWidth, margin+i/2*panelHeight)
		r.drawPanel(&svg, bars)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

func (r Results) drawPanel(svg *strings.Builder, bars []line) {
	first, hint, longest := bars[0], "shorter is better", 1e-9
	if unit(first.metric) == "/s" {
		hint = "longer is better"
	}
	if size := r[first.row].Size; size != "full" {
		hint += "; measured at the " + size + " size"
	}
	for _, bar := range bars {
		figure, _ := r.median(bar.row, bar.other, bar.metric)
		longest = max(longest, figure.Value)
	}
	fmt.Fprintf(svg, `<text y="12" font-weight="600">%s</text><text y="28" font-size="11" fill="#5d6575">%s</text>`+"\n",
		html.EscapeString(first.label), html.EscapeString(hint))
	for i, bar := range bars {
		figure, _ := r.median(bar.row, bar.other, bar.metric)
		y, length, colour := 36+i*barStep, max(1, barWidth*figure.Value/longest), "#b4bbc8"
		if bar.other == Flashgate {
			colour = "#2563eb"
		}
		fmt.Fprintf(svg, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="15" rx="2" fill="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
			y+12, bar.other, nameWidth, y, length, colour, nameWidth+length+6, y+12, r.figure(bar.row, bar.other, bar.metric))
	}
}
