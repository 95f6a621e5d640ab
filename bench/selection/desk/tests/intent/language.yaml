login: ada
steps:
  - open: /profile
  - {select: Language, option: Deutsch}
  - click: Save
  - {expect: The page is German, text: Speichern}
