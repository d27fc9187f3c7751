# Model-written ways to say one thing. Each group has a scene, earlier requests, and for each plain sentence the
# phrasings that must give the same goals. Those under `refused` must give none.
- scene: toys
  same:
    Put the red block on the blue block.:
      - red on blue
      - Red on top of blue!
      - red goes on blue
      - the red one should go on the blue one
      - grab red and put it on blue
      - pick up the red block and set it down on the blue block
      - pick the red cube up and place it onto the blue cube
      - take red, put it on blue
      - get the red one and stick it on top of the blue one
      - pick up red and put on blue
      - hey robot, can you please put the red brick on the blue brick? thanks
      - would you mind putting red on blue
      - i want red on blue
      - I'd like the red block stacked on the blue one
      - I need you to balance red atop blue
      - let's stack red on blue
      - pop the red one ontop of the blue one for me
      - put teh red blok on the blue one
      - put rde on bleu
      - stack red over blue
      - put red right on top of blue
      - put blue underneath red
      - move red to the top of blue
      - make sure red is on blue
      - move red so it's on top of blue
      - put C on A
      - put c on a
      - Put C block on A block
      - put the block with the C on the block with an A
      - put letter C on letter A
      - stack block C on block A
      - stack blue and red
      - stack blue then red
      - make a tower with red on top and blue on the bottom
      - make a tower with red on top of blue
      - how about putting red on blue?
      - ok now red onto blue pls
      - could you carefully place the red-coloured block on the blue block
    Stack red, green and blue, from the bottom up.:
      - stack red, green, blue
      - stack red, green and blue in that order
      - pile up red, green and blue
      - make a tower out of red, green and blue
      - build a tower using the red, green and blue blocks
      - "build a tower: red, green, blue"
      - stack blue on green on red
      - blue on top of green on top of red
      - stack blue, green and red from top to bottom
      - build a tower with red at the bottom, green in the middle and blue on top
      - tower with blue on top, green in the middle, red on the bottom
      - make a tower with blue on top, then green, then red
      - put green on red, then blue
      - put green on red and then blue on top
      - put green on red, then put blue on green
      - put green on red and blue on top of that
      - green on red, blue on green
      - stack red, green and blue with red at the bottom
      - stack red first, then green, then blue
      - put red, green and blue in a stack
      - stack red, green and blue on top of each other
      - make a tower starting with red, then green and blue
    Build a tower of 3 blocks.:
      - make a tower of 3
      - make a tower of three
      - build a tower
      - build me a 3 block tower
      - build a three-block tower
      - stack three blocks
      - stack any 3 blocks
      - stack 3 of them
      - make a stack three high
      - make a tower that's 3 blocks tall
      - stack three of the blocks on top of each other
      - put three blocks on top of one another
      - buld a towr with 3 cubes
      - stack the blocks three high
      - can I get a little tower
    Stack all the blocks.:
      - stack them all
      - stack everything
      - stack them up
      - stack all five blocks
      - make one big tower with all the blocks
      - build a tower out of all the cubes
      - put all the blocks in one tower
      - pile all of the blocks on top of each other
      - make a tower using every block
      - stack all the blocks into a single tower
    Build a tower of 5 blocks.:
      - build the tallest tower you can
      - build a tower as high as you can
      - make the tallest tower possible
    Put the purple block in the middle of the table.:
      - move purple to the middle
      - put purple in the centre
      - centre the purple block
      - purple to the center please
      - place purple right in the middle of the table
      - bring the purple one to the very centre
    Put the red block at the back left of the table.:
      - move red to the back left
      - put red in the top left corner
      - red in the far left corner
      - move red to the left back corner
      - move the red block into the rear left-hand corner of the table
    Put the red block in the front part of the table.:
      - bring red to the front
      - put red at the front
      - put red near the front edge
      - move red all the way to the front
      - move red all the way forward
    Put the red block in the right part of the table.:
      - move red to the right side of the table
      - put red on the right
      - move red to the far right
      - move red over to the right hand side
      - move red all the way right
    Move the red block 5 cm toward the front.:
      - move red forward 5cm
      - move red five centimetres forwards
      - bring red 5 cm closer
      - move red 50 mm towards me
      - shift the red block forward by about 5 centimeters
      - pull red towards me by 5 cm
      - move red 5 cm to the front
      - move red 0.05 m forward
    Move the red block 5.08 cm toward the back.:
      - move red back two inches
      - move red 2 inches away from me
      - move red 2 in backwards
    Move the yellow block a little toward the left.:
      - move yellow a bit to the left
      - move yellow left a little
      - scoot yellow over to the left a tad
      - shift yellow slightly left
      - move yellow to the left a little bit
      - move yellow a few cm to the left
      - move yellow just a touch further left
    Move the yellow block toward the left.:
      - move yellow left
      - move yellow further to the left
      - yellow leftwards
    Push the yellow block toward the back.:
      - push yellow back
      - slide yellow backwards
      - push the yellow one away from me
      - push yellow away
      - move yellow backward without lifting it
      - without lifting it, move yellow back
    Move the red block 5 cm toward the right and 3 cm toward the front.:
      - move red 5 cm right and 3 cm forward
    Put the red block next to the blue block.:
      - put red beside blue
      - red next to blue
      - move red right next to blue
      - place red by the blue one
      - move red over near blue
      - bring red close to blue
      - put red and blue next to each other
      - put red and blue together
      - set red down alongside blue
    Put the red block to the left of the blue block.:
      - put red left of blue
      - put red on the left side of blue
      - put red on blue's left
      - put red directly to the left of the blue block
    Put the red block in front of the blue block.:
      - red infront of blue
      - move red right in front of blue
    Put the red block behind the blue block.:
      - move red in back of blue
      - hey, red behind blue
    Swap the red block and the green block.:
      - swap red and green
      - swap red with green
      - switch the red and green blocks around
      - exchange the positions of red and green
      - make red and green swap places
      - have red and green trade places
      - red and green should switch places
      - swap the red block's position with the green one
      - swap red for green
      - swop red and green
      - put red where green is and green where red is
    Turn the green block upside down.:
      - flip green over
      - turn the green one over
      - flip the green block
      - invert green
      - put green upside-down
      - turn green upsidedown
      - I want green upside down
      - pick up green and flip it over
      - stand green on its head
      - flip over the green cube
    Tip the green block onto its side.:
      - tip green over
      - knock the green block over
      - lay green on its side
      - turn green on its side
      - roll green over
      - flip green onto its side
      - push green over
      - topple the green block
      - tip over the green one
    Flip the green block toward the front.:
      - roll green forward
      - tip green towards me
      - tip green over forwards
    Rotate the blue block 90 degrees clockwise.:
      - turn blue a quarter turn clockwise
      - give blue a quarter turn to the right
      - rotate blue clockwise
      - spin blue 90° clockwise
      - turn blue ninety degrees to the right
      - rotate blue by 90 deg cw
      - turn blue right
      - rotat blue clockwise 90
    Rotate the blue block 45 degrees counterclockwise.:
      - twist blue forty-five degrees anticlockwise
      - turn blue 45 degrees anti-clockwise please
      - turn blue left by 45 degrees
    Rotate the blue block 180 degrees.:
      - turn blue around
      - spin blue round
      - give blue a half turn
      - rotate blue 180
      - turn blue halfway around
      - spin the blue block around 180 degrees
      - rotate blue one hundred and eighty degrees
    Turn the red block so that the star is on top.:
      - make the red block show the star
      - show the star on the red block
      - flip red so the star faces up
      - turn red star side up
      - turn red to show the star
      - get the star on top of the red block
      - rotate the red cube until the star is showing
      - I want to see the star on red
      - turn red so I can see the star
      - put red with the star facing upwards
      - show me red's star
      - make the star face up on the red block
      - flip red to the star side
      - turn the red block so it shows a star on top
      - I want the star on the red block facing up
    Turn the red block so that the letter B is facing the front.:
      - turn red so the B faces me
      - turn red so that B is facing forward
      - show the letter b on the front of red
    Find the star.:
      - show me the star
      - show a star
      - where's the star?
      - can you get the star facing up
      - I want to see the star
      - turn the star face up
      - put the star on top
      - find the block with the star and turn it face up
      - flip a block so the star is on top
      - make the star face up
      - star side up please
    Find the letter Q.:
      - show me a Q
      - find Q
      - show the letter q
    Spell DOG.:
      - spell out dog
      - spell "dog" for me
      - write DOG
      - spell d-o-g
      - spell D, O, G please
      - make the word dog
      - can you spell the word 'dog' using the blocks?
      - use the blocks to spell dog
      - make the blocks say DOG
      - arrange the blocks so they spell dog
      - arrange the cubes to spell out DOG
      - line up the letters to spell dog
      - I want to see the word DOG
      - wirte dog with the cubes
      - try spelling dog
      - "spell: dog"
      - form the word DOG out of blocks
    Spell BOT.: [please spel bot, could you write bot]
    Spell TEH.: [spel out teh]
    Spell DOG in a tower.: [spell dog vertically, stack the blocks to spell dog]
    Line up the blocks.:
      - line them up
      - put the blocks in a row
      - put them all in a straight line
      - make a row
      - make a line with all the blocks
      - line everything up
      - arrange all five cubes in a neat row
      - I want the blocks lined up
      - put all the blocks side by side
    Line up red, green and blue.:
      - put red, green and blue in a row
      - "make a row: red, green, blue"
      - line up red green blue in that order
      - put red, green, and blue in a line from left to right
      - "line them up in this order: red, green, blue"
      - make a row with red, then green, then blue
      - make a row with red on the left, then green, then blue
      - make a line with red on the left, green in the middle and blue on the right
      - line up blue, green and red with red first and blue last
    Turn red and blue upside down.: [turn the red block upside down and the blue one too]
    Put red on blue; then take the tower apart.: [stack red on blue and then knock it over]
    Make a circle.:
      - put the blocks in a ring
      - form a circle with all the blocks
      - arrange everything into a circle
      - can you make a circle out of them
      - put them in the shape of a circle
    Build a pyramid.:
      - make a little pyramid
      - make a pyramid out of three blocks
      - stack the blocks into a pyramid
      - build a 3 block pyramid
      - make a piramid
    Build a pyramid of red, green and blue.:
      - make a pyramid with red and green at the bottom and blue on top
      - build a pyramid out of red, green and blue with blue on top
    Build a pyramid of purple, yellow and red.: ["make a 3 block pyramid with purple, yellow and red"]
    Pick up the red block.:
      - grab red
      - pick red up
      - lift up the red one
      - hold the red block up in the air
      - raise the red cube
      - pick up red and hold it
      - grab the red block and lift it up
      - pickup the red one
      - lift red off the table please
  refused:
    - do not put red on blue
    - don't put red on blue
    - never put red on blue
    - no red on blue
    - put red on blue slowly
    - put red on blue or green
    - put red on blue and green
    - put red on blue unless it is taken
    - put red on blue if green is on yellow
    - put red on blue but not yet
    - put red not on blue
    - is red on blue?
    - red is on blue
    - why is red on blue
    - put the brown block on blue
    - put the orange block on blue
    - glue red on blue
    - kick red
    - hide red
    - stop
    - red
    - red and blue
    - put it on blue
    - undo
    - do the same with blue
    - take the tower off blue
    - move red up
    - move red 5 cm
    - move red 5 left
    - move red -5 cm to the left
    - move red 3 m to the left
    - move red left and right
    - move red twice to the left
    - move red halfway to blue
    - put red between blue and green
    - put red on blue before you put green on yellow
    - put green on yellow after you put red on blue
    - put red on blue instead of green
    - put red on blue, then dance
    - put red on blue and take green off yellow
    - rotate red 90 degrees twice
    - rotate red 400 degrees
    - spell cat backwards
    - spell a word
    - spell cat or dog
    - swap red
    - swap red, green and blue
    - pick up red and blue
    - remove red
    - put red away
    - throw red off the table
    - knock red off the table
    - put red in blue
    - build two towers
    - stack 0 blocks
    - make a row of 3 with red and blue
    - build a tower of 9
    - build a house
    - make a square
    - clear the table
    - put the top block on blue
    - put the block on blue
    - show the star on blue

- scene: toys
  after: ["stack red, green and blue"]
  same:
    Put blue and green on the table.:
      - take the tower apart
      - knock the tower down
      - knock it over
      - knock over the tower
      - take it apart
      - dismantle the stack
      - unstack the tower on red
      - unstack them
      - unstack
      - unstack everything
      - break up the tower
      - tear down that tower
      - take the tower down
      - put all the blocks back on the table
      - put everything down on the table
      - take everything off red
      - take the top two blocks off
      - take blue and green off
      - separate the blocks
      - clear off the red block
      - get rid of the tower
    Put blue on the table.:
      - take the top one off
      - remove the top block
      - take the top block off the tower
      - remove the top block from the stack
      - take off the blue one
      - take blue down
      - get blue off of green
      - take the top off
      - take one block off the tower
      - take the one on top off
      - remove whatever is on green
      - lift blue off and set it on the table
      - take blue off the top
      - unstack blue
    Put yellow on blue.:
      - add yellow to the tower
      - put yellow on top
      - now yellow on top of the stack
      - add yellow on top
      - put yellow on the top one
      - stack yellow on it too
      - add yellow
      - put yellow on top of them
    Put blue on yellow.:
      - move the top block onto yellow
      - take blue off green and put it on yellow
      - take the top one and put it on yellow
      - move blue from green to yellow
      - move blue from the tower onto yellow
      - put the block that's on green on yellow
    Pick up green.: [pick up the middle block, grab the one under blue]
    Pick up red.: [pick up the bottom one, lift the block at the bottom of the tower]
    Stack blue, green and red, from the bottom up.:
      - reverse the tower
      - reverse the order
      - turn the tower upside down
      - now the other way round
    Move the tower to the left side.: [move it to the left]
    Put yellow next to red.: [put yellow next to the tower, put yellow beside blue]
    Swap blue and red.: [swap the top and bottom blocks, swap the top one with the bottom one]
    Undo the last request.:
      - undo
      - undo that please
      - undo the last move
      - go back
      - put it back
      - put them back where they were
      - put everything back the way it was
      - no wait, take that back
      - revert that
      - never mind, put them back
      - undo what you just did
      - that's wrong, undo it
      - reverse that last move
      - can you undo your last step?
      - go back to how it was before
  refused:
    - take yellow off the tower
    - take blue off yellow
    - do the same with yellow
    - the other one
    - do not undo that
    - undo twice

- scene: toys
  after: [put red on blue]
  same:
    Put red on green.:
      - put it on green instead
      - no, on green
      - actually, move it onto the green one
      - sorry, I meant on green
      - move it to green instead
      - take it off and put it on green
    Put green on red.: [put green on it, and green on top of that one, now add the green one on top, and then green]
    Pick up blue.: [pick up the other one]
    Swap red and blue.: [swap them, swap their places, switch those two, swap them around]
    Put red on the table.: [take it off, take it back off, put it down, take that off again, put it back on the table]
    Put red back as it was.: [put red back, return the red block to its original position, move red back where it was]
  refused: ["no, green", I meant green, put green back, put green there]

- scene: toys
  after: [move yellow 5 cm to the left]
  same:
    Move yellow 5 cm toward the left.: [again, do that again, one more time, repeat that, move it another 5 cm left]
    Move yellow a little toward the left.: [a bit more, a little further, a bit more to the left, move it a little more]
    Move green 5 cm toward the left.:
      - same for green
      - do the same thing to the green one
      - green too
      - now green
      - now do the green one
      - do that with green as well
      - do it again with green
      - same thing with green
      - now the green one too
    Put green next to yellow.: [put green next to it, now put the green one beside that one]
    Put green to the right of yellow.: [put green to its right, put green on the right of it]
    Rotate yellow 90 degrees.: [rotate it, now spin that one a quarter turn]
    Undo the last request.: [move it back, "oops, move it back to where it was"]
    Pick up yellow.: [pick it up, now lift that]
  refused: [put green there too]

- scene: tableware
  same:
    Put the ball in the bowl.:
      - ball in bowl
      - drop the ball into the bowl
      - the green ball goes in the yellow bowl
      - toss the sphere in the dish
      - move the ball to the bowl
      - pick up the ball and drop it in the bowl
      - put the green one in the yellow one
      - put green inside yellow
      - put the bal in the bwol
      - put the green thing in the yellow container
      - I want the ball in the bowl please
    Put the cube in the box.: [put the red block in the box, put the block into the purple bin, stick the cube inside of the box]
    Put the cube and the ball in the box.:
      - put both the cube and the ball into the box
      - drop the cube and ball in the box
      - put everything except the cylinder in the box
      - pick up the cube and the ball, then drop them in the box
    Put the cube, the ball and the cylinder in the box.:
      - put everything in the box
      - put all the objects into the box
      - tidy everything away into the box
      - put all three things in the box
    Put the cube on the cylinder.: [stack the cube on top of the cylinder]
    Put the ball next to the box.: [set the ball down beside the box]
    Pick up the cylinder.: [grab the blue thing, lift the can]
  refused:
    - put the ball in the cup
    - put the ball in the container
    - put the bowl in the box
    - put the ball in the cube
    - take the ball out of the bowl
    - empty the bowl
    - put the blue ball in the bowl
    - fill the box with everything except the ball

- scene: tableware
  after: [put the cube in the bowl]
  same:
    Take the cube out of the bowl.:
      - take it out
      - take it back out
      - remove the cube from the bowl
      - get the cube out
      - empty the bowl
      - empty it
      - take everything out of the bowl
      - take out the cube
      - take the cube out and put it on the table
      - put the cube back on the table
      - take out whatever is in the bowl
      - clear out the bowl
      - take it out of there
    Put the cube in the box.:
      - move the cube from the bowl to the box
      - move it to the box
      - take the cube out of the bowl and put it in the box
      - put it in the other one
      - transfer the cube into the other container
      - move what's in the bowl to the box
    Put the ball in the bowl.:
      - put the ball in too
      - put the ball in there as well
      - now the ball
      - add the ball
      - put the ball in it
      - the ball too
      - put the ball in with it
      - put the ball in the same bowl
      - same with the ball
    Put the ball and the cylinder in the box.: [put the rest in the box, put everything else in the box]
    Put the ball in the box.: [and the ball in the other one]
  refused: [take the cube out of the box]
