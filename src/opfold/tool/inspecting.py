from opfold import App

app = App("opfold")
