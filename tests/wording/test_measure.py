import pytest
from fontTools.ttLib import TTFont
from reportgen.wording.measure import text_width

from reportgen.resources import font_file


@pytest.mark.parametrize(("bold", "weight"), [(False, 400), (True, 600)])
def test_widths_are_those_in_the_fonts_own_table(bold, weight):
    font, text = TTFont(font_file(weight, "ttf")), "Wide illicit −1,204.5% × R² Доход"
    units = sum(font["hmtx"][font.getBestCmap()[ord(character)]][0] for character in text)
    assert text_width(text, 9, bold) == pytest.approx(9 * units / font["head"].unitsPerEm)


def test_a_chinese_character_is_square():
    assert text_width("売上", 10) == 20
